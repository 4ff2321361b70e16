// What the Python bindings of every kind of kernel share.
#pragma once

#include <nanobind/nanobind.h>

#include <functional>

#include "strided.h"

namespace ar {

namespace nb = nanobind;

// Each bindings file adds its own names to the module.
using Binder = void (*)(nb::module_&);
bool add_binder(Binder binder);

// Keeps a Python array's memory in place, or holds a Python number, while a kernel runs.
class Borrowed {
  public:
    Borrowed() = default;
    Borrowed(const Borrowed&) = delete;
    ~Borrowed();

    // From (array or number, index in DTYPES, byte steps, ...).
    void take(nb::handle described, Operand& operand, bool writable = false);
    // From the first two of those.
    void take_typed(nb::handle described, Operand& operand, bool writable);
    void take_number(nb::handle number, Operand& operand);
    char* take_array(nb::handle array, bool writable);

    // Anything but an array has no axes.
    int rank() const { return holds_view ? view.ndim : 0; }
    i64 size() const { return holds_view ? view.len / view.itemsize : 1; }
    i64 length(int axis) const { return view.shape[axis]; }
    // The step in bytes along an axis of this length that it is broadcast to. The last is 1.
    i64 step_from_end(int axis, i64 length) const;
    // Whether an array is aligned, and has no gaps.
    bool is_dense() const;

  private:
    Py_buffer view;
    bool holds_view = false;
    u64 number_bits;
};

void read_shape(nb::handle lengths, Shape& shape);
void read_strides(nb::handle steps, Strides& strides);

// run_tasks with the GIL released. Ctrl-C raises KeyboardInterrupt between tasks.
void run_without_gil(i64 count, int threads, const std::function<void(i64)>& task);

}  // namespace ar
