// How a driver offers its kernels as the launches of plugin/launch.h.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "kernels/simd/storage.h"
#include "plugin/launch.h"

namespace ar {

using plugin::Call;
using plugin::View;

// What the drivers need of aapi_random.plugin.Signature.
struct Signature {
    struct Output {
        int number;
        bool has_core;
    };
    std::string kernel;
    DType dtype;
    bool is_double;
    std::vector<bool> input_has_core;
    std::vector<Output> outputs;
};

// What a launch may throw, besides std::bad_alloc.
struct Interrupted {};
struct TooManyAxes {};

struct Launch : plugin::Launch {
    Launch();
    virtual ~Launch() = default;
    // The thread is in the default floating-point mode.
    virtual void operator()(const Call& call) const = 0;
};

// Gives null for a signature that is not its driver's.
using Preparer = std::unique_ptr<Launch> (*)(const Signature&);
bool add_preparer(Preparer preparer);
std::unique_ptr<Launch> prepare(const Signature& signature);

// Runs task(0) to task(count - 1) on at most `threads` of the call's threads.
void run_tasks(const Call& call, i64 count, int threads, const std::function<void(i64)>& task);

}  // namespace ar
