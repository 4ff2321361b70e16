// One visit of a map kernel to every element.
//
// A pass sees the broadcast axes as two groups, kept and summed, beside the core axis. Outputs that
// are summed over the same axes share a pass, and those that are not summed ride with the first.
// Where none is summed, the summed axes are those along which no prepared input changes.
#pragma once

#include <memory>
#include <string>

#include "kernels/map.h"
#include "strided.h"

namespace ar::maps {

// SIMD lanes run along one of these.
enum Axes { kept_axes, summed_axes, core_axis };

// An index into each group, and how many elements follow along the lanes.
struct Place {
    i64 index[3];
    int count;
};

// How a pass steps through an operand.
struct Walk {
    char* data;
    DType dtype;
    Strides strides[3];
    // If so it has the C order of the kept axes and the core.
    bool is_summed;
    // How far a sum moves from one part of the summed axes to the next.
    i64 part_step;
};

struct Pass;
template <class Real> struct ElementTile;

// The indices from `start` to `end` of the kept and the summed axes.
struct Task {
    i64 start[2], end[2], part;
};

// A kernel's constants, and its loops.
struct Kernel {
    int input_count, output_count;
    u32 core_inputs, core_outputs, prepared_inputs;
    void (*in_float32)(const Pass&, const Task&), (*in_float64)(const Pass&, const Task&);
    // For a traced formula that calls it: a kernel to keep prepared terms in, and its tile's loop.
    std::shared_ptr<void> (*make_in_float64)();
    void (*evaluate_in_float64)(void*, const ElementTile<double>&);
    // The tile evaluator's, if that runs it.
    const void* program;
};

bool add_kernel(const char* name, const Kernel& kernel);
const Kernel& kernel_named(const std::string& name);

struct Pass {
    Kernel kernel;
    Shape shape[3];
    int lanes;
    // Outputs are by number.
    Walk *inputs, *outputs;
    u32 wanted;
    bool is_float32;
};

// Calls visit(i) for each bit i that is set.
template <class Visit> AR_INLINE void each_bit(u32 bits, Visit visit) {
    for (; bits; bits &= bits - 1) visit(__builtin_ctz(bits));
}

}  // namespace ar::maps
