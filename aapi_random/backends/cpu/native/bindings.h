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

    // From (array or number, index in DTYPES, byte steps), as backends.cpu.operands makes it.
    void take(nb::handle described, Operand& operand, bool writable = false);
    void take_number(nb::handle number, Operand& operand);
    // Returns the array's size in elements.
    i64 take_array(nb::handle array, Operand& operand, bool writable);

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
