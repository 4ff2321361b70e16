// The shapes of a call that is plainly right. Each test is false for any other.
#pragma once

#include <algorithm>

#include "operand.h"

namespace ar {

// An int, or a tuple or list of them, none of which is empty.
template <class Take> bool each_integer(PyObject* given, Take take) {
    auto one = [&](PyObject* item) {
        Length value = PyLong_CheckExact(item) ? PyLong_AsSsize_t(item)
                                               : PyNumber_AsSsize_t(item, PyExc_OverflowError);
        if (value == -1 && PyErr_Occurred()) return PyErr_Clear(), false;
        return take(value);
    };
    if (!PyTuple_Check(given) && !PyList_Check(given)) return one(given);
    for (Py_ssize_t i = 0; i < PySequence_Fast_GET_SIZE(given); i++)
        if (!one(PySequence_Fast_GET_ITEM(given, i))) return false;
    return true;
}

struct Extent {
    int rank = 0;
    Length length[most_axes];

    bool append(Length next) {
        if (rank == most_axes || next <= 0) return false;
        length[rank++] = next;
        return true;
    }

    bool read(PyObject* size) {
        return each_integer(size, [&](Length next) { return append(next); });
    }

    // Takes in another shape, by broadcasting.
    bool join(const Length* shape, int own_rank) {
        if (int added = own_rank - rank; added > 0) {
            std::copy_backward(length, length + rank, length + own_rank);
            std::fill_n(length, added, 1);
            rank = own_rank;
        }
        for (int axis = 0; axis < own_rank; axis++) {
            Length& common = length[rank - own_rank + axis];
            if (common == 1) common = shape[axis];
            else if (shape[axis] != 1 && shape[axis] != common) return false;
        }
        return true;
    }

    // Whether a shape broadcasts to this one.
    bool covers(const Length* shape, int own_rank) const {
        if (own_rank > rank) return false;
        for (int axis = 0; axis < own_rank; axis++)
            if (shape[axis] != 1 && shape[axis] != length[rank - own_rank + axis]) return false;
        return true;
    }

    bool equals(const plugin::View& view) const {
        return view.rank == rank && std::equal(length, length + rank, view.shape);
    }

    // As a double, which cannot overflow.
    double size() const {
        double size = 1;
        for (int axis = 0; axis < rank; axis++) size *= double(length[axis]);
        return size;
    }

    // A bit for each axis that an `axis` argument names.
    bool read_axes(PyObject* axis, std::uint64_t& axes) const {
        if (axis == Py_None) return axes = rank ? ~u64(0) >> (64 - rank) : 0, true;
        return each_integer(axis, [&](Length named) {
            if (named < -rank || named >= rank) return false;
            u64 bit = u64(1) << (named + rank) % rank, before = axes;
            return (axes |= bit) != before;
        });
    }

    void drop(u64 axes, bool keepdims) {
        int kept = 0;
        for (int axis = 0; axis < rank; axis++)
            if (!(axes >> axis & 1)) length[kept++] = length[axis];
            else if (keepdims) length[kept++] = 1;
        rank = kept;
    }
};

inline nb::object as_tuple(const Length* shape, int rank) {
    nb::object tuple = checked(PyTuple_New(rank));
    for (int axis = 0; axis < rank; axis++)
        PyTuple_SET_ITEM(tuple.ptr(), axis,
                         checked(PyLong_FromLongLong(shape[axis])).release().ptr());
    return tuple;
}

// Whether items of `step` bytes lie in C order, without gaps.
inline bool is_dense(const plugin::View& view, Length step) {
    for (int axis = view.rank - 1; axis >= 0; step *= view.shape[axis--])
        if (view.shape[axis] > 1 && view.strides[axis] != step) return false;
    return true;
}

// The addresses from a view's lowest byte to past its highest, for items of at most 8 bytes.
inline std::pair<const char*, const char*> bounds_of(const plugin::View& view) {
    const char *low = view.data, *high = view.data + 8;
    for (int axis = 0; axis < view.rank; axis++) {
        Length reach = (view.shape[axis] - 1) * view.strides[axis];
        (reach < 0 ? low : high) += reach;
    }
    return {low, high};
}

// Whether each element of `out` has memory of its own, which no input shares.
inline bool is_apart(const plugin::View& out, const plugin::View* inputs, int count) {
    for (int axis = 0; axis < out.rank; axis++)
        if (out.shape[axis] > 1 && out.strides[axis] == 0) return false;
    auto [low, high] = bounds_of(out);
    return std::none_of(inputs, inputs + count, [low = low, high = high](const auto& input) {
        auto own = bounds_of(input);
        return own.first < high && low < own.second;
    });
}

}  // namespace ar
