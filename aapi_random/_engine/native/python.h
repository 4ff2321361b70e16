// The few calls into Python that must be quicker than nanobind's.
#pragma once

#include <nanobind/nanobind.h>

#include <chrono>
#include <thread>

namespace ar {

namespace nb = nanobind;

// References that live as long as a call. Only those that are added cost anything.
template <int capacity> class References {
  public:
    References() {}
    References(const References&) = delete;
    ~References() {
        for (int i = 0; i < count; i++) Py_DECREF(items[i]);
    }

    PyObject* add(nb::object item) { return items[count++] = item.release().ptr(); }
    void replace(int i, nb::object item) { Py_SETREF(items[i], item.release().ptr()); }

    nb::object into_tuple() {
        PyObject* tuple = PyTuple_New(count);
        if (!tuple) throw nb::python_error();
        for (; count > 0; count--) PyTuple_SET_ITEM(tuple, count - 1, items[count - 1]);
        return nb::steal(tuple);
    }

    PyObject* items[capacity];
    int count = 0;
};

// Takes over a new reference, or the error in its place.
inline nb::object checked(PyObject* made) {
    if (!made) throw nb::python_error();
    return nb::steal(made);
}

// Python ends a daemon thread that asks for the GIL during shutdown by unwinding its stack, and our
// destructors would then run without the GIL. Such a thread sleeps here until the process is gone.
template <class Step> void surviving_shutdown(Step step) {
    struct Sleeper {
        bool is_ending = true;
        ~Sleeper() {
            while (is_ending) std::this_thread::sleep_for(std::chrono::hours(1));
        }
    } sleeper;
    step();
    sleeper.is_ending = false;
}

inline nb::object call(nb::handle function, PyObject* const* arguments, std::size_t count) {
    PyObject* result;
    surviving_shutdown(
        [&] { result = PyObject_Vectorcall(function.ptr(), arguments, count, nullptr); });
    return checked(result);
}

// Of a context variable that has a default.
inline nb::object value_of(nb::handle variable) {
    PyObject* value = nullptr;
    PyContextVar_Get(variable.ptr(), nullptr, &value);
    return checked(value);
}

}  // namespace ar
