#include "launches.h"

#include <new>

#include "float_mode.h"
#include "threads.h"

namespace ar {
namespace {

std::vector<Preparer>& preparers() {
    static std::vector<Preparer> all;
    return all;
}

plugin::Status run_launch(const plugin::Launch* launch, const Call* call) {
    try {
        DefaultFloatMode mode;
        (*static_cast<const Launch*>(launch))(*call);
    } catch (const Interrupted&) {
        return plugin::Status::interrupted;
    } catch (const TooManyAxes&) {
        return plugin::Status::too_many_axes;
    } catch (const std::bad_alloc&) {
        return plugin::Status::out_of_memory;
    }
    return plugin::Status::done;
}

}  // namespace

Launch::Launch() : plugin::Launch{run_launch} {}

bool add_preparer(Preparer preparer) {
    preparers().push_back(preparer);
    return true;
}

std::unique_ptr<Launch> prepare(const Signature& signature) {
    for (Preparer preparer : preparers())
        if (auto launch = preparer(signature)) return launch;
    return nullptr;
}

void run_tasks(const Call& call, i64 count, int threads, const std::function<void(i64)>& task) {
    auto interrupted = [&] { return call.interrupted && call.interrupted(call.caller); };
    if (!run_tasks(count, std::min(threads, call.threads), task, interrupted)) throw Interrupted();
}

}  // namespace ar
