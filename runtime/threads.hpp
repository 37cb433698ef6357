// Shares work among OpenMP's threads. No other part of the library calls OpenMP.
//
// The end of an OpenMP region waits for every thread, and on a shared machine one of them may not be running. So a
// series of jobs stays in one region, where each waits only for the threads that have taken part in it. A caller whose
// regions cost more time than they save works alone for a while.
#pragma once

#include <sched.h>

#include <cstddef>
#include <cstdint>
#include <functional>

namespace espalier::detail {

/// A reference to a function object. It never allocates, and must not outlive that object.
template <class... Parameters> struct FunctionView : std::function<void(Parameters...)> {
  template <class F> FunctionView(const F& borrowed) : std::function<void(Parameters...)>(std::cref(borrowed)) {}
};

/// Takes a thread's number, claims a piece of a job and does it. It gives false once that thread has nothing left to
/// claim, and must not throw. Any thread but 0, the caller, may come late or never, so 0 must be able to claim every
/// piece, and a piece may wait only for those that were claimed before it.
struct Job : std::function<bool(int)> {
  template <class F> Job(const F& borrowed) : std::function<bool(int)>(std::cref(borrowed)) {}
};

/// How many threads a launch may use here and now. `requested` is 0 for OpenMP's choice, within the CPU quota.
int usable_threads(int requested);

/// The number of processors that this process may run on, within its CPU quota.
std::size_t processor_count();
/// The processors of all OpenMP places, which is empty unless OpenMP binds threads. A bound caller is tied to one core,
/// and a thread that it starts would inherit that, unless it is given this set.
cpu_set_t processors_of_all_places();

/// Does a job on at most `threads` threads, and returns when each piece is complete.
void share_job(int threads, const Job& job);

/// Hands the tasks below `count` to at most `threads` threads, as they become free, and waits. Passes on an exception.
/// `work` takes a thread's number and a task.
void for_each_task(int threads, std::int64_t count, FunctionView<int, std::int64_t> work);

/// The same, but each thread starts on a contiguous share of its own, so that a repeated job finds its data in that
/// core's cache. The tasks then begin in no fixed order.
void for_each_task_by_shares(int threads, std::int64_t count, FunctionView<int, std::int64_t> work);

/// Calls `series` on this thread, and keeps a team of `threads` ready for the jobs that it shares. Passes on an
/// exception. It runs inside an OpenMP region, so it must not call the user's code.
void with_team(int threads, FunctionView<> series);
/// Whether `with_team` would gather a team now, as it does unless this thread is working alone for a while.
bool would_gather_team();
/// How many jobs this thread has offered to more than one thread.
std::uint64_t shared_job_count();

/// Copies memory that does not overlap, on several threads if there is much of it.
void copy_bytes(std::byte* to, const std::byte* from, std::size_t bytes, int requested_threads);

} // namespace espalier::detail
