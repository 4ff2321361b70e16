// A pool of threads that share out numbered tasks.
#pragma once

#include <functional>

namespace ar {

// Runs task(0) to task(count - 1) on the caller and up to `threads - 1` workers. The caller asks
// `interrupted` between its tasks, and if so the rest are dropped and the result is false.
// A task that throws also drops the rest, and its exception is thrown again on the caller.
// Workers stay out while other callers are busy, so concurrent calls do not oversubscribe.
bool run_tasks(long long count, int threads, const std::function<void(long long)>& task,
               const std::function<bool()>& interrupted);

// For a task that may be long to call every few milliseconds. It throws if the tasks are to stop.
void check_interrupt();

}  // namespace ar
