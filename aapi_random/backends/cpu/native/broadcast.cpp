#include "broadcast.h"

namespace ar {

BroadcastShape::BroadcastShape(const View* views, int count, u32 cores) {
    for (int i = 0; i < count; i++) {
        int rank = views[i].rank - (cores >> i & 1);
        for (int back = 0; back < rank; back++) {
            i64 length = views[i].shape[rank - 1 - back];
            if (back == full_rank) full_length[full_rank++] = length;
            else if (length > 1) full_length[back] = length;
        }
    }
    shape.rank = 0;
    for (int back = full_rank - 1; back >= 0; back--) {
        if (full_length[back] == 1) continue;
        if (shape.rank == max_rank) throw TooManyAxes();
        shape.length[shape.rank++] = full_length[back];
    }
}

u64 BroadcastShape::long_axes(u64 axes) const {
    u64 found = 0;
    for (int back = 0; back < full_rank; back++)
        if (full_length[back] > 1) found = found << 1 | (axes >> (full_rank - 1 - back) & 1);
    return found;
}

void BroadcastShape::place(const View& view, int rank, u64 absent, Operand& placed) const {
    placed.data = view.data;
    placed.dtype = DType(view.dtype);
    for (int back = 0, axis = shape.rank; back < full_rank; back++) {
        bool is_own = !(absent >> (full_rank - 1 - back) & 1) && --rank >= 0;
        if (full_length[back] > 1)
            placed.strides.step[--axis] = is_own && view.shape[rank] > 1 ? view.strides[rank] : 0;
    }
}

u64 BroadcastShape::constant_axes(const Operand& placed) const {
    u64 axes = 0;
    for (int axis = 0; axis < shape.rank; axis++)
        axes |= u64(placed.strides.step[axis] == 0) << axis;
    return axes;
}

AxisList AxisList::in_c_order(const Shape& shape) {
    AxisList list;
    for (; list.count < shape.rank; list.count++) list.axis[list.count] = list.count;
    return list;
}

AxisList AxisList::in_memory_order(const Shape& shape, const Operand& operand) {
    // Less 1, so that a step of 0 wraps round to the largest.
    auto distance = [&](int axis) { return u64(std::abs(operand.strides.step[axis])) - 1; };
    AxisList list;
    for (; list.count < shape.rank; list.count++) {
        int at = list.count;
        for (; at > 0 && distance(list.axis[at - 1]) < distance(list.count); at--)
            list.axis[at] = list.axis[at - 1];
        list.axis[at] = list.count;
    }
    return list;
}

void AxisList::pick(const Operand& operand, Strides& steps) const {
    steps.step[0] = 0;
    for (int i = 0; i < count; i++) steps.step[i] = operand.strides.step[axis[i]];
}

AxisList merge_axes(const Shape& shape, const AxisList& order, u64 chosen,
                    const Operand* const* operands, int count, Shape& merged) {
    AxisList inner;
    merged.length[0] = 1;
    for (int i = 0; i < order.count; i++) {
        int axis = order.axis[i];
        i64 length = shape.length[axis];
        if (!(chosen >> axis & 1) || length == 1) continue;
        auto is_even = [&](const Operand* operand) {
            const i64* steps = operand->strides.step;
            return steps[inner.axis[inner.count - 1]] == steps[axis] * length;
        };
        if (inner.count == 0 || !std::all_of(operands, operands + count, is_even))
            merged.length[inner.count++] = 1;
        merged.length[inner.count - 1] *= length;
        inner.axis[inner.count - 1] = axis;
    }
    merged.rank = std::max(inner.count, 1);
    return inner;
}

}  // namespace ar
