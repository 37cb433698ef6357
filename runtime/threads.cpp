#include "threads.hpp"

#include <omp.h>
#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <exception>
#include <vector>

namespace espalier::detail {
namespace {

// GCC's OpenMP hangs in the child of a process that has used it, so a child stays on its calling thread.
std::atomic<bool> in_forked_child = false;
[[maybe_unused]] const int fork_handler = pthread_atfork(nullptr, nullptr, [] { in_forked_child = true; });

} // namespace

int usable_threads(int requested) {
  if (in_forked_child || omp_in_parallel() != 0) return 1;
  return requested > 0 ? requested : omp_get_max_threads();
}

std::size_t processor_count() { return static_cast<std::size_t>(omp_get_num_procs()); }

cpu_set_t processors_of_all_places() {
  cpu_set_t allowed{};
  for (int place = 0; place < omp_get_num_places(); ++place) {
    std::vector<int> processors(static_cast<std::size_t>(omp_get_place_num_procs(place)));
    omp_get_place_proc_ids(place, processors.data());
    for (const int processor : processors) CPU_SET(static_cast<std::size_t>(processor), &allowed);
  }
  return allowed;
}

void on_threads(int threads, FunctionView<int> work) {
  if (threads <= 1) {
    work(0);
    return;
  }
#pragma omp parallel num_threads(threads) default(none) shared(work)
  work(omp_get_thread_num());
}

void for_each_task(int threads, std::int64_t count, FunctionView<int, std::int64_t> work) {
  std::atomic<std::int64_t> next = 0;
  std::atomic_flag has_failed;
  std::exception_ptr failure;
  on_threads(static_cast<int>(std::min<std::int64_t>(threads, count)), [&](int thread) {
    try {
      for (std::int64_t task = next++; task < count; task = next++) work(thread, task);
    } catch (...) {
      if (!has_failed.test_and_set()) failure = std::current_exception();
    }
  });
  if (failure) std::rethrow_exception(failure);
}

void copy_bytes(std::byte* to, const std::byte* from, std::size_t bytes, int requested_threads) {
  constexpr std::size_t piece = std::size_t{1} << 20;
  std::atomic<std::size_t> next = 0;
  on_threads(bytes > piece ? usable_threads(requested_threads) : 1, [&](int) {
    for (std::size_t at = next.fetch_add(piece); at < bytes; at = next.fetch_add(piece)) {
      std::memcpy(to + at, from + at, std::min(piece, bytes - at));
    }
  });
}

} // namespace espalier::detail
