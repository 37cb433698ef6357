// Who may call MPI, and when.
//
// We ask for `MPI_THREAD_SERIALIZED`, so the threads of all engines take turns at one lock. None may wait for another
// rank while it holds that lock, since the other rank may be waiting for one of our other threads. So every operation
// is a nonblocking one, and its thread takes a new turn for each test of whether it has finished.
#pragma once

#include <mpi.h>

#include <mutex>
#include <span>

namespace espalier::detail::ranks {

/// Initializes MPI if the user has not. Raises `DistributionError` if this thread cannot use it.
void start_mpi();

/// Why this thread must not call MPI, or null if it may.
const char* obstacle_to_mpi();
/// Such a process shares its parent's connections, so any call of MPI in it would corrupt them.
bool is_forked_from_rank();
/// Whether threads other than MPI's main one may call it.
bool mpi_allows_threads();

/// Waits for this thread's turn, which lasts until the lock is released.
[[nodiscard]] std::unique_lock<std::mutex> mpi_turn();
/// The same, but raises `DistributionError` if this thread must not call MPI.
[[nodiscard]] std::unique_lock<std::mutex> checked_mpi_turn();

/// Lets the requests advance, and says whether all have finished. The caller must have the turn.
bool have_finished(std::span<MPI_Request> requests);
void wait_in_turns(std::span<MPI_Request> requests);

/// Waits for the operation that `start` begins, which takes the address of a request.
template <class Start> void complete_in_turns(const Start& start) {
  MPI_Request request = MPI_REQUEST_NULL;
  {
    const std::unique_lock turn = checked_mpi_turn();
    start(&request);
  }
  wait_in_turns({&request, 1});
}

} // namespace espalier::detail::ranks
