// One sweep over the terms, and how it is cut into blocks.
//
// A block is a few rows of SIMD lanes. Lanes lie along the summed axes, with a sum in each row, or
// across them, with a sum in each lane.
#pragma once

#include "launches.h"
#include "strided.h"

namespace ar::logsumexp {

// With the strides of the kept axes in the Operand. An absent one has no data.
struct Placed : Operand {
    Strides summed;
};

// `value` writes `out`, and perhaps the sign to `second`. `normaliser` reads the cotangent from
// `factor`, and writes the peak to `out` and the factor to `second`. The gradients read those from
// `peak` and `factor`, and write `out`. `softmax` is `normaliser` and `gradient_a` in one.
struct Pass {
    enum Kind { value, normaliser, gradient_a, gradient_b, softmax } kind;
    enum Role { a, b, peak, factor, carry, out, second, role_count };

    // Whether `out` has one element for each sum, and not for each term. A gradient is then added
    // to `carry`, if there is one.
    bool adds;
    // Whether the lanes lie along the summed axes.
    bool along;
    // Each with the closest axis in memory last.
    Shape kept, summed;
    Placed operands[role_count];

    bool has(Role role) const { return operands[role].data != nullptr; }
    bool is_gradient() const { return kind == gradient_a || kind == gradient_b; }
};

// `along` must say whether the closest axis of all is a summed one. False for a softmax that takes
// separate passes.
bool run(Pass& pass, bool is_double, const Call& call);

// Consecutive elements of a group of axes, in C order.
struct Span {
    i64 start;
    int count;
};

// Cuts a group of axes into spans, which stop at the ends of rows unless those are short.
class Spans {
  public:
    Spans(const Shape& shape, int longest, int shortest_row)
        : row(shape.row_length() >= shortest_row ? shape.row_length() : shape.size()),
          length(int(std::min<i64>(row, longest))),
          per_row((row + length - 1) / length),
          count(shape.size() / row * per_row) {}

    Span operator[](i64 index) const {
        i64 within = index % per_row * length;
        return {index / per_row * row + within, int(std::min<i64>(length, row - within))};
    }

    const i64 row;
    const int length;
    const i64 per_row, count;
};

struct Block {
    Span kept, summed;
    // Which of the summed spans it has.
    i64 step;
};

template <class Real> constexpr int block_capacity = 65536 / sizeof(Real);

// The cut depends on the shapes alone, and with it the order of every sum.
template <class Real> struct Blocks {
    // No lane adds more terms in sequence than these.
    static constexpr int batches_in_row = is_double<Real> ? 128 : 64, most_rows = 32;
    static constexpr int long_row = 2 * lane_count<Real>;

    const Spans summed, kept;

    explicit Blocks(const Pass& pass)
        : summed(pass.along ? Spans(pass.summed, batches_in_row * lane_count<Real>, long_row)
                            : Spans(pass.summed, most_rows, most_rows / 2)),
          kept(pass.kept,
               std::min(tile_size, pass.along ? block_capacity<Real> / padded(summed.length)
                                              : block_capacity<Real> / summed.length / 64 * 64),
               pass.along ? most_rows / 2 : long_row) {}

    Block at(i64 group, i64 step) const { return {kept[group], summed[step], step}; }
};

}  // namespace ar::logsumexp
