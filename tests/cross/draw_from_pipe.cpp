// The CPU's launches without Python, for a processor that can only be emulated. It answers calls on
// standard input, in the form that test_aarch64.py writes.
#include <cstdio>
#include <cstdlib>
#include <deque>

#include "launches.h"

using namespace ar;

// Each field is its size in bytes, and then those.
std::deque<std::string> fields;

std::string& next_field() {
    std::int64_t size;
    if (std::fread(&size, sizeof size, 1, stdin) != 1) std::exit(0);
    std::string& field = fields.emplace_back(size, '\0');
    if (std::fread(field.data(), 1, size, stdin) != field.size()) std::exit(1);
    return field;
}

const std::int64_t* next_integers() {
    return reinterpret_cast<const std::int64_t*>(next_field().data());
}

int main() {
    for (;; fields.clear()) {
        Signature signature = {next_field()};
        const std::int64_t *header = next_integers(), *position_strides = next_integers();
        const int inputs = header[0];
        signature.is_double = header[1];
        std::vector<View> views;
        for (int i = 0; i <= inputs; i++) {
            const std::int64_t* about = next_integers();
            const int dtype = about[0], has_core = about[1], rank = about[2];
            views.push_back({next_field().data(), dtype, rank, about + 3, about + 3 + rank});
            if (i < inputs) signature.input_has_core.push_back(has_core);
            else signature.outputs = {{0, bool(has_core)}}, signature.dtype = DType(dtype);
        }
        Call call = {views.data(), &views.back(), u64(header[2]), position_strides};
        call.threads = 1;
        auto launch = prepare(signature);
        if (!launch || launch->run(launch.get(), &call) != plugin::Status::done) return 1;
        std::fwrite(fields.back().data(), 1, fields.back().size(), stdout);
        std::fflush(stdout);
    }
}
