// Strided arrays of any dtype, read and written a tile at a time.
#pragma once

#include <cstdint>

#include "column.h"
#include "kernels/simd/storage.h"
#include "lookahead.h"

namespace ar {

// Axes of length 1 are dropped beforehand, so the 2^48 positions of a stream need no more.
constexpr int max_rank = 48;

struct Shape {
    int rank;
    i64 length[max_rank];

    i64 row_length() const { return length[rank - 1]; }
    i64 size() const;
    // How many elements from `start` make the next tile. A tile stops at the end of a long row,
    // so that a parameter which is constant along the row stays shared.
    int tile_length(i64 start, i64 end) const;
};

struct Strides {
    i64 step[max_rank];

    // Whether the elements from `start` lie evenly spaced, at the last axis's step.
    bool is_one_run(const Shape& shape, i64 start, int count) const;
    i64 offset(const Shape& shape, i64 flat) const;
};

// Steps are in bytes, and elements need no alignment.
struct Operand {
    char* data;
    DType dtype;
    Strides strides;
};

// An array's axes as they meet those of a larger shape. Its last one comes just before `end_axis`.
struct ArrayAxes {
    const std::int64_t *shape, *strides;
    int rank, end_axis;
    // Where collapse() puts its steps.
    Strides* collapsed;
};

// Drops axes of length 1, and merges neighbours that all `count` arrays step through evenly. The
// elements keep their C order, and at least one axis is left.
void collapse(const std::int64_t* lengths, int rank, const ArrayAxes* arrays, int count,
              Shape& shape);

// T is float, double or u64. Words of 32 bits can be written too.
template <class T> T read_one(const Operand& from, const Shape& shape, i64 flat);
template <class T> Column<T> read(const Operand& from, const Shape& shape, i64 start, int count);
template <class T>
void write(const Operand& to, const Shape& shape, i64 start, int count, const Column<T>& column,
           Narrowing narrowing);

// Adds these elements, or those so many `tiles` on, if they lie densely in memory.
void add_tile(Lookahead& ahead, const Operand& operand, const Shape& shape, i64 start, int count,
              int tiles);

// `origin` plus each element's offset.
void list_offsets(const Strides& strides, const Shape& shape, i64 start, int count, u64 origin,
                  u64* offsets);

}  // namespace ar
