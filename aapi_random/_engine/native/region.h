// The elements of a draw that has an array of keys or a region, as regions.py finds them. Each test
// is false for a call that is not plainly right.
#pragma once

#include "shapes.h"

namespace ar {

struct Region {
    std::uint64_t first = 0;
    Length strides[most_axes];

    // Each key's positions start anew.
    bool start(const Extent& whole, int key_axes) {
        double size = 1;
        for (Length axis = whole.rank - 1, step = 1; axis >= 0; step *= whole.length[axis--]) {
            if ((size *= double(whole.length[axis])) > 0x1p48) return false;
            strides[axis] = axis < key_axes ? 0 : step;
        }
        return true;
    }

    // Takes slices and integers, or slices and one array. `index` has that array's view, and gets
    // its axis's length and step. The last `unit_axes` axes must stay whole.
    bool select(PyObject* region, Extent& shape, int unit_axes, plugin::View* index) {
        const bool is_tuple = PyTuple_Check(region);
        const Py_ssize_t count = is_tuple ? PyTuple_GET_SIZE(region) : 1;
        if (count > shape.rank - unit_axes) return false;
        const Extent whole = shape;
        Length steps[most_axes];
        std::copy_n(strides, whole.rank, steps);
        shape.rank = 0;
        auto keep = [&](Length length, Length step) {
            return shape.append(length) && (strides[shape.rank - 1] = step, true);
        };
        int index_end = 0;
        for (int axis = 0; axis < whole.rank; axis++) {
            PyObject* item = axis >= count ? nullptr
                             : is_tuple    ? PyTuple_GET_ITEM(region, axis)
                                           : region;
            Py_ssize_t start = 0, stop = whole.length[axis], step = 1, length = stop;
            if (!item || PySlice_Check(item)) {
                if (item && PySlice_Unpack(item, &start, &stop, &step)) return PyErr_Clear(), false;
                length = PySlice_AdjustIndices(length, &start, &stop, step);
                if (!keep(length, length > 1 ? step * steps[axis] : steps[axis])) return false;
            } else if (index) {
                if (PyLong_CheckExact(item) || item == Py_Ellipsis || index_end || !steps[axis])
                    return false;
                for (int own = 0; own < index->rank; own++)
                    if (!keep(index->shape[own], 0)) return false;
                index_end = shape.rank + 1, numbers[0] = length, numbers[1] = steps[axis];
            } else {
                if (!PyLong_CheckExact(item) || !steps[axis]) return false;
                if (!each_integer(
                        item, [&](Length at) { return start = at, -length <= at && at < length; }))
                    return false;
                start += start < 0 ? length : 0;
            }
            first += start * steps[axis];
        }
        if (!index) return true;
        for (int i : {0, 1})
            index[1 + i] = {reinterpret_cast<char*>(numbers + i), int(DType::int64)};
        return pad(*index, index->rank, shape.rank - unit_axes - index_end + 1, layouts[1]);
    }

    // Aligns the keys with the parameters, which broadcast to `rank` axes of the shape.
    bool lead(plugin::View& keys, const Extent& shape, int rank) {
        const int axes = keys.rank - 1;
        return axes <= rank && std::equal(keys.shape, keys.shape + axes, shape.length) &&
               std::all_of(strides, strides + axes, [](Length step) { return step == 0; }) &&
               (axes == 0 || pad(keys, axes, rank - axes, layouts[0]));
    }

    Length index_length() const { return numbers[0]; }

  private:
    using Layout = Length[2][most_axes];

    // Inserts axes of length 1.
    static bool pad(plugin::View& view, int at, int count, Layout& layout) {
        if (view.rank + count > most_axes) return false;
        for (int axis = 0; axis < view.rank + count; axis++) {
            const bool is_new = axis >= at && axis < at + count;
            const int own = axis < at ? axis : axis - count;
            layout[0][axis] = is_new ? 1 : view.shape[own];
            layout[1][axis] = is_new ? 0 : view.strides[own];
        }
        view.shape = layout[0], view.strides = layout[1], view.rank += count;
        return true;
    }

    Length numbers[2];
    Layout layouts[2];
};

}  // namespace ar
