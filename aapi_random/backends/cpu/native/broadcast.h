// The axes of a call's views: broadcast, put in order, and merged where the strides allow it.
#pragma once

#include "launches.h"
#include "strided.h"

namespace ar {

// What views broadcast to, without the axes of length 1. A set of axes has a bit for each.
class BroadcastShape {
  public:
    // Leaves out the last axis of view i if bit i of `cores` is set.
    BroadcastShape(const View* views, int count, u32 cores = 0);

    // Its rank may be 0.
    Shape shape;

    // A set of all the axes, as one of the shape's.
    u64 long_axes(u64 axes) const;
    // A view's first `rank` axes, which stand for the last of all that are not `absent`.
    void place(const View& view, int rank, u64 absent, Operand& placed) const;
    // The axes along which a placed operand does not move.
    u64 constant_axes(const Operand& placed) const;

  private:
    int full_rank = 0;
    // Of all the axes, from the last.
    i64 full_length[64];
};

// Some axes of a shape.
struct AxisList {
    int count = 0;
    u8 axis[max_rank];

    static AxisList in_c_order(const Shape& shape);
    // By falling stride, and first those along which the operand does not move.
    static AxisList in_memory_order(const Shape& shape, const Operand& operand);

    // An operand's steps along these axes, or one step of 0.
    void pick(const Operand& operand, Strides& steps) const;
};

// Makes a shape of at least one axis from the `chosen` ones in `order`, merging neighbours that
// every operand steps through evenly. Returns the axes whose steps it has.
AxisList merge_axes(const Shape& shape, const AxisList& order, u64 chosen,
                    const Operand* const* operands, int count, Shape& merged);

}  // namespace ar
