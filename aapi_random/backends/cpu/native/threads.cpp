#include "threads.h"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>
#ifndef _WIN32
#include <pthread.h>
#endif

#include "float_mode.h"

namespace ar {
namespace {

struct Batch {
    const std::function<void(long long)>& task;
    long long count;
    std::atomic<long long> next{0};
    std::atomic<int> helpers{0};

    bool run_one() {
        long long index = next++;
        if (index >= count) return false;
        DefaultFloatMode mode;
        task(index);
        return true;
    }
};

class Pool {
  public:
    std::atomic<int> callers{0};

    // False if another caller has the workers.
    bool offer(Batch& batch, int helpers) {
        std::lock_guard lock(mutex);
        if (offered) return false;
        try {
            while (int(workers.size()) < helpers) {
                workers.emplace_back([this] { work(); });
                avoided_cpu = -1;
            }
        } catch (const std::system_error&) {
            // At the process's thread limit the workers that exist still do the job.
        }
        keep_off_callers_cpu();
        offered = &batch;
        places = helpers;
        for (int i = 0; i < helpers; i++) wake.notify_one();
        return true;
    }

    // Waits only for workers that joined, so a slow wake-up never delays a call.
    void withdraw(Batch& batch) {
        {
            std::lock_guard lock(mutex);
            offered = nullptr;
            places = 0;
        }
        while (batch.helpers > 0) std::this_thread::yield();
    }

  private:
    std::mutex mutex;
    std::condition_variable wake;
    Batch* offered = nullptr;
    std::vector<std::thread> workers;
    int places = 0, avoided_cpu = -1;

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
            while (callers == 1 && batch.run_one()) {
            }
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
    int helpers = int(std::min<long long>(threads, count)) - 1;
    bool shared = ++ours.callers == 1 && helpers > 0 && ours.offer(batch, helpers), finished = true;
    while (finished && batch.run_one()) finished = !interrupted();
    batch.next = count;
    if (shared) ours.withdraw(batch);
    ours.callers--;
    return finished;
}

}  // namespace ar
