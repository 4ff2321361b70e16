// One pass of a density over its elements, as backends/_density_passes.py plans it.
#pragma once

#include <map>
#include <string>

#include "strided.h"

namespace ar {

// The three groups of axes. SIMD lanes run along one of them.
enum Axes { kept_axes, summed_axes, share_axis };

// An index into each group, and how many elements follow along the lanes.
struct Place {
    i64 index[3];
    int count;
};

struct Walk {
    char* data = nullptr;
    DType dtype;
    Strides strides[3];
    bool is_summed = false;
    // How far a sum moves from one part of the summed axes to the next.
    i64 part_step = 0;
};

struct DensityJob {
    static constexpr int max_parameters = 2, slots = 4, value_slot = 3;

    Shape shape[3];
    int lanes;
    Walk x, cotangent, parameters[max_parameters], outputs[slots];
    int parameter_count;
    u32 wanted;
    bool is_log, is_float32;
    double tolerance;
};

// The indices from `start` to `end` of the kept and the summed axes.
struct DensityTask {
    i64 start[2], end[2], part;
};

using DensityLoop = void (*)(const DensityJob&, const DensityTask&);

struct DensityLoops {
    DensityLoop float32, float64;
};

inline std::map<std::string, DensityLoops>& densities_by_name() {
    static std::map<std::string, DensityLoops> densities;
    return densities;
}

}  // namespace ar
