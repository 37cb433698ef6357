#include "calls.hpp"

#include <espalier/error.hpp>

#include <pthread.h>

#include <atomic>
#include <cstdlib>
#include <string>
#include <tuple>

namespace espalier::detail::ranks {
namespace {

constinit std::atomic<bool> is_forked_child = false;
constinit std::mutex mpi_mutex;
constinit std::mutex mpi_queue_mutex;

// MPI allows these queries on any thread, at any time.
bool is_finalized() {
  int answer = 0;
  MPI_Finalized(&answer);
  return answer != 0;
}

bool is_initialized() {
  int answer = 0;
  MPI_Initialized(&answer);
  return answer != 0;
}

bool is_main_thread() {
  int answer = 0;
  MPI_Is_thread_main(&answer);
  return answer != 0;
}

void finalize_at_exit() {
  if (is_forked_child) return;
  const std::unique_lock lock = lock_mpi();
  if (!is_finalized()) MPI_Finalize();
}

} // namespace

void start_mpi() {
  static std::once_flag once;
  std::call_once(once, [] {
    pthread_atfork(nullptr, nullptr, [] { is_forked_child = true; });
    if (is_initialized()) return;
    int level = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &level);
    std::ignore = std::atexit(finalize_at_exit);
  });
  if (const char* obstacle = obstacle_to_mpi()) throw DistributionError(std::string("mpi::engine: ") + obstacle);
}

const char* obstacle_to_mpi() {
  if (is_forked_child) return "a forked child cannot use its parent's ranks; give it an es::Engine of its own";
  if (is_finalized()) return "MPI has been finalized";
  if (mpi_allows_threads() || is_main_thread()) return nullptr;
  return "only MPI's main thread can use this engine; ask MPI_Init_thread for MPI_THREAD_SERIALIZED";
}

bool is_forked_from_rank() { return is_forked_child; }

bool mpi_allows_threads() {
  int level = 0;
  MPI_Query_thread(&level);
  return level >= MPI_THREAD_SERIALIZED;
}

// With one mutex, a polling thread would take it again before a waiting thread had woken. The second mutex makes the
// poller queue behind the waiter.
std::unique_lock<std::mutex> lock_mpi() {
  const std::scoped_lock next(mpi_queue_mutex);
  return std::unique_lock(mpi_mutex);
}

std::unique_lock<std::mutex> lock_mpi_checked() {
  // A forked child may have inherited the lock from a thread that it does not have.
  std::unique_lock lock = is_forked_child ? std::unique_lock<std::mutex>() : lock_mpi();
  if (const char* obstacle = obstacle_to_mpi()) throw DistributionError(obstacle);
  return lock;
}

bool have_finished(std::span<MPI_Request> requests) {
  int are_done = 0;
  MPI_Testall(static_cast<int>(requests.size()), requests.data(), &are_done, MPI_STATUSES_IGNORE);
  return are_done != 0;
}

void wait_for_requests(std::span<MPI_Request> requests) {
  while (true) {
    const std::unique_lock lock = lock_mpi_checked();
    if (have_finished(requests)) return;
  }
}

} // namespace espalier::detail::ranks
