// Other threads and forked children keep to the rules of MPI. The tests watch MPI through its profiling interface: the
// definitions here replace its functions, and call their `PMPI_` twins.
#include "ranks/engines.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <thread>

namespace {

constexpr int status_after_mpi_in_child = 42;
const pid_t rank_process = getpid();
std::atomic<int> threads_in_mpi = 0;
std::atomic<int> watched_mpi_calls = 0;
std::atomic<int> overlapping_mpi_calls = 0;

template <class... X> int watched(int (*function)(X...), std::type_identity_t<X>... arguments) {
  if (getpid() != rank_process) _exit(status_after_mpi_in_child);
  ++watched_mpi_calls;
  if (threads_in_mpi++ > 0) ++overlapping_mpi_calls;
  const int status = function(arguments...);
  --threads_in_mpi;
  return status;
}

/// The exit status of a child that calls `exit` with what `work` gives.
int status_of_child(const std::function<int()>& work) {
  std::ignore = std::fflush(nullptr);
  const pid_t child = fork();
  if (child == 0) std::exit(work());
  int status = 0;
  waitpid(child, &status, 0);
  return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

} // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): each MPI has its own names.
int MPI_Finalize() { return watched(PMPI_Finalize); }
int MPI_Wait(MPI_Request* request, MPI_Status* status) { return watched(PMPI_Wait, request, status); }
int MPI_Testall(int length, MPI_Request* requests, int* flag, MPI_Status* statuses) {
  return watched(PMPI_Testall, length, requests, flag, statuses);
}
int MPI_Iallreduce(const void* from, void* to, int length, MPI_Datatype type, MPI_Op op, MPI_Comm ranks,
                   MPI_Request* request) {
  return watched(PMPI_Iallreduce, from, to, length, type, op, ranks, request);
}
int MPI_Isend(const void* from, int length, MPI_Datatype type, int peer, int tag, MPI_Comm ranks,
              MPI_Request* request) {
  return watched(PMPI_Isend, from, length, type, peer, tag, ranks, request);
}
int MPI_Comm_idup(MPI_Comm ranks, MPI_Comm* copy, MPI_Request* request) {
  return watched(PMPI_Comm_idup, ranks, copy, request);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

TEST_CASE("a forked child's exit leaves MPI to its parent") {
  const auto numbers = split(es::iota(100));
  CHECK(status_of_child([] { return 7; }) == 7);
  CHECK(tight().run(es::sum(numbers)) == 4950);
}

TEST_CASE("a forked child is told that it cannot use the ranks") {
  const es::Engine& engine = tight();
  const auto refuses = [](const std::function<void()>& action) {
    return status_of_child([&] {
             return problem_with_error<es::DistributionError>(action, "a forked child").empty() ? 7 : 8;
           }) == 7;
  };
  CHECK(refuses([&] { engine.run(es::iota(5)); }));
  CHECK(refuses([] { es::mpi::engine(); }));
  CHECK(engine.run(es::sum(es::iota(100))) == 4950);
}

TEST_CASE("two engines on two threads call MPI one at a time, whichever starts first on each rank") {
  constexpr std::int64_t length = 100000;
  constexpr int rounds = 20;
  const int rank = my_rank();
  std::array<MPI_Comm, 2> communicators{};
  for (MPI_Comm& communicator : communicators) MPI_Comm_dup(MPI_COMM_WORLD, &communicator);
  const int calls_before = watched_mpi_calls;
  std::array<Longs, 2> sums;
  const auto work = [&](std::size_t k) {
    if (std::cmp_equal(k, rank % 2)) std::this_thread::sleep_for(std::chrono::milliseconds(50));
    const es::Engine engine = es::mpi::engine(communicators.at(k), {.threads = 1}, {.small_size = 16});
    const auto numbers = split(es::iota(length), engine);
    for (int round = 0; round < rounds; ++round)
      sums.at(k).push_back(engine.run(es::sum(numbers + es::reverse(numbers))));
  };
  {
    const std::jthread first(work, 0);
    const std::jthread second(work, 1);
  }
  for (MPI_Comm& communicator : communicators) MPI_Comm_free(&communicator);
  for (const Longs& each : sums) CHECK(each == Longs(rounds, length * (length - 1)));
  CHECK(watched_mpi_calls > calls_before);
  CHECK(overlapping_mpi_calls == 0);
}
