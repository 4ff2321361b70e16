// The CPU's map driver, with the kernels of tests/support/map_kernels.
#include "broadcast.cpp"
#include "five_to_three.h"
#include "launches.cpp"
#include "map.h"
#include "map_elements.cpp"
#include "map_launch.cpp"
#include "map_rows.cpp"
#include "map_streams.cpp"
#include "pick_from_row.h"
#include "strided.cpp"
#include "threads.cpp"
#include "workspace.cpp"

using namespace ar;
using namespace ar::special;

static const bool are_registered =
    maps::register_kernel<five_to_three<float>, five_to_three<double>>("special/five_to_three") &&
    maps::register_kernel<pick_from_row<float>, pick_from_row<double>>("special/pick_from_row");

// `outputs` holds each one's number, and whether it has the core.
extern "C" plugin::Launch* launch_for(const char* kernel, bool is_double, int input_count,
                                      const int* cores, int output_count, const int* outputs) {
    Signature signature = {kernel, is_double ? DType::float64 : DType::float32, is_double,
                           std::vector<bool>(cores, cores + input_count)};
    for (int i = 0; i < output_count; i++)
        signature.outputs.push_back({outputs[2 * i], outputs[2 * i + 1] != 0});
    return prepare(signature).release();
}
