// Which threads may call MPI, and when.
//
// We ask for `MPI_THREAD_SERIALIZED`, so the threads of all engines share one lock around MPI. No thread may wait for
// another rank while it holds that lock, since the other rank may be waiting for one of our other threads. So every
// operation is nonblocking, and its thread takes the lock anew for each test of whether it has finished.
#pragma once

#include <mpi.h>

#include <mutex>
#include <span>

namespace espalier::detail::ranks {

/// Initializes MPI if the user has not. Raises `DistributionError` if this thread cannot use it.
void start_mpi();

/// Why this thread must not call MPI, or null if it may.
const char* obstacle_to_mpi();
/// Whether this process is a forked child of a rank. It then shares its parent's connections, which any call of MPI
/// would corrupt.
bool is_forked_from_rank();
/// Whether threads other than MPI's main one may call it.
bool mpi_allows_threads();

/// Takes the lock around MPI.
[[nodiscard]] std::unique_lock<std::mutex> lock_mpi();
/// The same, but raises `DistributionError` if this thread must not call MPI.
[[nodiscard]] std::unique_lock<std::mutex> lock_mpi_checked();

/// Lets the requests make progress, and returns whether all have finished. The caller must hold the lock.
bool have_finished(std::span<MPI_Request> requests);
/// Waits for the requests, and releases the lock between tests.
void wait_for_requests(std::span<MPI_Request> requests);

/// Calls `start` with the address of a request, and waits for the operation that it begins.
template <class Start> void start_and_wait(const Start& start) {
  MPI_Request request = MPI_REQUEST_NULL;
  {
    const std::unique_lock lock = lock_mpi_checked();
    start(&request);
  }
  wait_for_requests({&request, 1});
}

} // namespace espalier::detail::ranks
