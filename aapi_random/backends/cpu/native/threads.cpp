#include "threads.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdlib>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>
#ifndef _WIN32
#include <pthread.h>
#endif

#include "float_mode.h"
#include "workspace.h"

namespace ar {
namespace {

struct Stopped {};

struct Batch {
    const std::function<void(long long)>& task;
    long long count;
    std::atomic<long long> next{0};
    std::atomic<int> helpers{0};
    std::atomic<bool> stopped{false}, failed{false};
    std::exception_ptr failure = nullptr;

    // Takes tasks until none is left, or `leaves`. No exception gets out.
    template <class Leaves> void work(const std::function<bool()>& is_stopped, Leaves leaves) {
        DefaultFloatMode mode;
        Workspace* own = nullptr;
        const std::function<bool()>* outer = nullptr;
        try {
            own = &Workspace::of_this_thread();
            // A signal handler may draw, in the middle of a task.
            outer = std::exchange(own->is_stopped, &is_stopped);
            for (long long index; !leaves() && (index = next++) < count;) {
                task(index);
                if (next < count && is_stopped()) break;
            }
        } catch (const Stopped&) {
        } catch (...) {
            if (!failed.exchange(true)) failure = std::current_exception();
            stopped = true;
        }
        if (!own) return;
        own->is_stopped = outer;
        own->shrink();
    }
};

// A thread's first exception makes glibc allocate thread-local memory, and abort if it cannot. So
// a new worker has that done at once, if there is room.
bool can_throw() {
    void* volatile room = std::malloc(1 << 16);
    if (!room) return false;
    std::free(room);
    volatile int in_flight = std::uncaught_exceptions();
    return in_flight == 0;
}

class Pool {
  public:
    std::atomic<int> callers{0};

    // False if another caller has the workers.
    bool offer(Batch& batch, int helpers) {
        std::lock_guard lock(mutex);
        if (offered) return false;
        while (int(workers.size()) < helpers && add_worker()) avoided_cpu = -1;
        keep_off_callers_cpu();
        offered = &batch;
        places = helpers;
        for (int i = 0; i < helpers; i++) wake.notify_one();
        return true;
    }

    // Waits only for workers that joined, so a slow wake-up never delays a call.
    void withdraw(Batch& batch, const std::function<bool()>& is_stopped) {
        {
            std::lock_guard lock(mutex);
            offered = nullptr;
            places = 0;
        }
        using Clock = std::chrono::steady_clock;
        for (auto start = Clock::now(); batch.helpers > 0; std::this_thread::yield()) {
            if (Clock::now() - start < std::chrono::milliseconds(20)) continue;
            // The last task is a long one.
            is_stopped();
            std::this_thread::sleep_for(std::chrono::microseconds(200));
        }
    }

  private:
    std::mutex mutex;
    std::condition_variable wake;
    Batch* offered = nullptr;
    std::vector<std::thread> workers;
    int places = 0, avoided_cpu = -1;

    // At the process's limit of threads or memory, the workers that exist still do the job.
    bool add_worker() {
        enum { starting, ready, unable };
        std::atomic<int> state{starting};
        try {
            workers.emplace_back([this, &state] {
                bool is_ready = can_throw();
                state = is_ready ? ready : unable;
                if (is_ready) work();
            });
        } catch (const std::exception&) {
            return false;
        }
        // The next worker's stack could take the room that this one has found.
        while (state == starting) std::this_thread::yield();
        if (state == ready) return true;
        workers.back().join();
        workers.pop_back();
        return false;
    }

    // Linux can go on waking a worker on the caller's CPU while others idle, and short calls then
    // take as long as on one thread.
    void keep_off_callers_cpu() {
#ifdef __linux__
        int cpu = sched_getcpu();
        cpu_set_t others;
        if (cpu == avoided_cpu || sched_getaffinity(0, sizeof others, &others) != 0) return;
        avoided_cpu = cpu;
        CPU_CLR(cpu, &others);
        // A caller that is pinned to one CPU leaves the workers where they may run now.
        if (CPU_COUNT(&others) == 0) return;
        for (std::thread& worker : workers)
            pthread_setaffinity_np(worker.native_handle(), sizeof others, &others);
#endif
    }

    void work() {
        for (;;) {
            std::unique_lock lock(mutex);
            wake.wait(lock, [&] { return places > 0; });
            places--;
            Batch& batch = *offered;
            batch.helpers++;
            lock.unlock();
            batch.work([&] { return batch.stopped.load(); },
                       [&] { return callers > 1 || batch.stopped; });
            batch.helpers--;
        }
    }
};

// Never freed, since workers outlive static destructors. A forked child has no workers and may
// have inherited a held mutex, so it starts a new pool.
Pool* pool = [] {
#ifndef _WIN32
    pthread_atfork(nullptr, nullptr, [] { pool = new Pool; });
#endif
    return new Pool;
}();

}  // namespace

bool run_tasks(long long count, int threads, const std::function<void(long long)>& task,
               const std::function<bool()>& interrupted) {
    Pool& ours = *pool;
    Batch batch{task, count};
    bool was_interrupted = false;
    int helpers = int(std::min<long long>(threads, count)) - 1;
    const std::function<bool()> is_stopped = [&] {
        if (!batch.stopped && interrupted()) batch.stopped = was_interrupted = true;
        return batch.stopped.load();
    };
    bool shared = ++ours.callers == 1 && helpers > 0 && ours.offer(batch, helpers);
    batch.work(is_stopped, [] { return false; });
    if (shared) ours.withdraw(batch, is_stopped);
    ours.callers--;
    if (batch.failure && !was_interrupted) std::rethrow_exception(batch.failure);
    return !was_interrupted;
}

void check_interrupt() {
    auto* is_stopped = Workspace::of_this_thread().is_stopped;
    if (is_stopped && (*is_stopped)()) throw Stopped();
}

}  // namespace ar
