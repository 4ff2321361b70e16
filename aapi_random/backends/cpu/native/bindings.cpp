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
    PyObject* given = number.ptr();
    operand.data = reinterpret_cast<char*>(&number_bits);
    if (PyFloat_Check(given)) {
        operand.dtype = DType::float64;
        number_bits = reinterpret<u64>(PyFloat_AS_DOUBLE(given));
        return;
    }
    int is_large;
    number_bits = PyLong_AsLongLongAndOverflow(given, &is_large);
    if (is_large) number_bits = PyLong_AsUnsignedLongLong(given);
    operand.dtype = is_large ? DType::uint64 : DType::int64;
    if (PyErr_Occurred()) throw nb::python_error();
}

char* Borrowed::take_array(nb::handle array, bool writable) {
    if (PyObject_GetBuffer(array.ptr(), &view, writable ? PyBUF_STRIDED : PyBUF_STRIDED_RO))
        throw nb::python_error();
    holds_view = true;
    return static_cast<char*>(view.buf);
}

void Borrowed::take_typed(nb::handle described, Operand& operand, bool writable) {
    nb::object source = described[0];
    if (PyFloat_Check(source.ptr()) || PyLong_Check(source.ptr()))
        return take_number(source, operand);
    operand.data = take_array(source, writable);
    operand.dtype = DType(nb::cast<int>(described[1]));
}

void Borrowed::take(nb::handle described, Operand& operand, bool writable) {
    take_typed(described, operand, writable);
    read_strides(described[2], operand.strides);
}

i64 Borrowed::step_from_end(int axis, i64 length) const {
    int own = rank() - axis;
    if (own < 0 || view.shape[own] == 1) return 0;
    if (view.shape[own] != length) throw std::invalid_argument("shapes do not broadcast");
    return view.strides[own];
}

bool Borrowed::is_dense() const {
    return PyBuffer_IsContiguous(&view, 'A') && std::uintptr_t(view.buf) % view.itemsize == 0;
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
