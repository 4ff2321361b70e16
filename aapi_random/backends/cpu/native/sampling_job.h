// One call of a draw, as its launch hands it to a kernel's loop.
#pragma once

#include "launches.h"
#include "stream.h"

namespace ar {

struct SamplingJob;

struct DrawKernel {
    using Loop = void (*)(const SamplingJob&, i64 start, i64 end);

    Loop float64, float32;
    // Which parameters have the core axis. Their number is the parameters'.
    std::vector<bool> has_core;
    bool has_rows;
    // Whether the stream and the parameters without a core are laid out over rows, not elements.
    bool is_by_rows;
    bool (*writes)(DType) = [](DType) { return true; };
};

bool add_draw_kernel(const std::string& name, DrawKernel kernel);

// How many arrays of indices stand between a draw's key and its parameters, of which `has_core`
// says which have a core axis. It is -1 if the signature has other inputs.
int count_indices(const Signature& signature, std::vector<bool> has_core);

struct SamplingJob {
    static constexpr int max_parameters = 5;

    Stream stream;
    Shape shape, rows;
    // The length of a row that must be drawn whole, or 1.
    i64 row_length;
    Operand out, parameters[max_parameters];

    SamplingJob(const Call& call, const DrawKernel& kernel, int index_count = 0);

    int tile_length(i64 start, i64 end) const {
        return stream.tile_length(start, start + shape.tile_length(start, end));
    }
};

}  // namespace ar
