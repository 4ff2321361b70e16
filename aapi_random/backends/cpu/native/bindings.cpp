#include "bindings.h"

#include <chrono>
#include <stdexcept>
#include <thread>
#include <vector>

#include "threads.h"

namespace ar {
namespace {

std::vector<Binder>& binders() {
    static std::vector<Binder> all;
    return all;
}

int read_integers(nb::handle sequence, i64* integers) {
    int count = 0;
    for (nb::handle item : sequence) {
        if (count == max_rank) throw std::length_error("too many axes");
        integers[count++] = nb::cast<i64>(item);
    }
    return count;
}

// Python ends a daemon thread that asks for the GIL during shutdown by unwinding its stack, which
// would abort the process. Such a thread sleeps here instead, until the process is gone.
void retake_gil(PyThreadState* state) {
    struct Sleeper {
        bool is_ending = true;
        ~Sleeper() {
            while (is_ending) std::this_thread::sleep_for(std::chrono::hours(1));
        }
    } sleeper;
    PyEval_RestoreThread(state);
    sleeper.is_ending = false;
}

// The instruction sets that this processor runs, best first.
nb::list supported_targets() {
    nb::list targets;
#if defined(__x86_64__)
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl"))
        targets.append("avx512");
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) targets.append("avx2");
#endif
    targets.append("baseline");
    return targets;
}

}  // namespace

bool add_binder(Binder binder) {
    binders().push_back(binder);
    return true;
}

Borrowed::~Borrowed() {
    if (holds_view) PyBuffer_Release(&view);
}

void Borrowed::take_number(nb::handle number, Operand& operand) {
    operand.data = reinterpret_cast<char*>(&number_bits);
    operand.dtype = DType::int64;
    int is_float = PyFloat_Check(number.ptr());
    // An int that overflows is also taken as a float.
    if (!is_float) number_bits = PyLong_AsLongLongAndOverflow(number.ptr(), &is_float);
    if (is_float) {
        operand.dtype = DType::float64;
        number_bits = reinterpret<u64>(PyFloat_AsDouble(number.ptr()));
    }
    if (PyErr_Occurred()) throw nb::python_error();
}

i64 Borrowed::take_array(nb::handle array, Operand& operand, bool writable) {
    if (PyObject_GetBuffer(array.ptr(), &view, writable ? PyBUF_STRIDED : PyBUF_STRIDED_RO))
        throw nb::python_error();
    holds_view = true;
    operand.data = static_cast<char*>(view.buf);
    operand.strides.step[0] = view.itemsize;
    return view.len / view.itemsize;
}

void Borrowed::take(nb::handle described, Operand& operand, bool writable) {
    nb::object source = described[0];
    DType dtype = DType(nb::cast<int>(described[1]));
    if (PyFloat_Check(source.ptr()) || PyLong_Check(source.ptr())) take_number(source, operand);
    else take_array(source, operand, writable);
    if (dtype == DType::uint64 && !holds_view) number_bits = nb::cast<u64>(source);
    operand.dtype = dtype;
    read_strides(described[2], operand.strides);
}

void read_shape(nb::handle lengths, Shape& shape) {
    shape.rank = read_integers(lengths, shape.length);
}
void read_strides(nb::handle steps, Strides& strides) { read_integers(steps, strides.step); }

void run_without_gil(i64 count, int threads, const std::function<void(i64)>& task) {
    using Clock = std::chrono::steady_clock;
    // Taking the GIL can mean waiting for another thread, so it is done seldom.
    constexpr auto interval = std::chrono::milliseconds(100);
    auto next_check = Clock::now() + interval;
    PyThreadState* state = PyEval_SaveThread();
    auto interrupted = [&] {
        if (Clock::now() < next_check) return false;
        retake_gil(state);
        bool raised = PyErr_CheckSignals() != 0;
        PyEval_SaveThread();
        next_check = Clock::now() + interval;
        return raised;
    };
    bool finished = run_tasks(count, threads, task, interrupted);
    retake_gil(state);
    if (!finished) throw nb::python_error();
}

}  // namespace ar

// One module is built for each instruction set, so the linker cannot mix their inline functions.
#define AR_MODULE(name, variable) NB_MODULE(name, variable)
AR_MODULE(AR_MODULE_NAME, module) {
    module.def("supported_targets", ar::supported_targets);
    for (ar::Binder binder : ar::binders()) binder(module);
}
