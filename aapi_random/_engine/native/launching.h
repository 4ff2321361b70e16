// Calls a launch from Python's side: with threads, the GIL and Ctrl-C as its size deserves.
#pragma once

#include <chrono>
#include <new>

#include "operand.h"

namespace ar {

// Lets other Python threads run, and looks for signals now and then.
class WithoutGil {
  public:
    ~WithoutGil() { retake(); }

    static bool interrupted(void* caller) {
        auto& self = *static_cast<WithoutGil*>(caller);
        if (self.raised || Clock::now() < self.next_check) return self.raised;
        self.retake();
        self.raised = PyErr_CheckSignals() != 0;
        PyEval_SaveThread();
        self.next_check = Clock::now() + interval;
        return self.raised;
    }

  private:
    using Clock = std::chrono::steady_clock;
    // Taking the GIL can mean waiting for another thread, so it is done seldom.
    static constexpr std::chrono::milliseconds interval{100};

    void retake() {
        surviving_shutdown([&] { PyEval_RestoreThread(state); });
    }

    Clock::time_point next_check = Clock::now() + interval;
    bool raised = false;
    PyThreadState* state = PyEval_SaveThread();
};

inline const plugin::Launch* launch_of(nb::handle capsule) {
    void* launch = PyCapsule_GetPointer(capsule.ptr(), plugin::launch_capsule);
    if (!launch) throw nb::python_error();
    return static_cast<const plugin::Launch*>(launch);
}

// `elements` is how many the call visits, and `get_threads()` how many threads it may use.
inline void run(const plugin::Launch* launch, plugin::Call& call, Length elements,
                nb::handle get_threads) {
    plugin::Status status;
    call.threads = 1;
    if (elements <= 2048) {
        status = launch->run(launch, &call);
    } else {
        call.threads = nb::cast<int>(get_threads());
        WithoutGil released;
        call.interrupted = WithoutGil::interrupted, call.caller = &released;
        status = launch->run(launch, &call);
    }
    if (status == plugin::Status::out_of_memory) throw std::bad_alloc();
    if (status == plugin::Status::too_many_axes)
        throw nb::value_error("the arrays have too many axes that cannot be merged");
    if (call.interrupted && PyErr_Occurred()) throw nb::python_error();
}

}  // namespace ar
