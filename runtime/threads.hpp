// The only door to OpenMP.
#pragma once

#include <sched.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <thread>

namespace espalier::detail {

/// A function that is borrowed, and so never allocates.
template <class... Parameters> struct FunctionView : std::function<void(Parameters...)> {
  template <class F> FunctionView(const F& borrowed) : std::function<void(Parameters...)>(std::cref(borrowed)) {}
};

/// How many threads a launch may use here and now. `requested` is 0 for OpenMP's choice.
int usable_threads(int requested);

/// That this process may run on.
std::size_t processor_count();
/// Empty unless OpenMP binds threads. Then a caller is tied to one core, which a thread that it starts would inherit.
cpu_set_t processors_of_all_places();

/// Calls `work` with a thread number on each of at most `threads` threads, and waits. `work` must not throw.
void on_threads(int threads, FunctionView<int> work);

/// Hands the tasks below `count` to at most `threads` threads, as they become free, and waits. Passes on an exception.
/// `work` takes a thread's number and a task.
void for_each_task(int threads, std::int64_t count, FunctionView<int, std::int64_t> work);

/// Waits for another thread of the team.
template <class Condition> void wait_until(const Condition& holds) {
  constexpr int spins_before_yield = 1 << 9;
  for (int spins = 0; !holds(); spins = std::min(spins + 1, spins_before_yield)) {
    // With more threads than cores, the other thread may need this core.
    if (spins == spins_before_yield) std::this_thread::yield();
  }
}

/// Copies memory that does not overlap, on several threads if there is much of it.
void copy_bytes(std::byte* to, const std::byte* from, std::size_t bytes, int requested_threads);

} // namespace espalier::detail
