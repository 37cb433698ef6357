// Makes engines over communicators.
#include "calls.hpp"
#include "communicator.hpp"
#include "group_of.hpp"

#include <espalier/mpi.hpp>

#include <fmt/format.h>

#include <cstdlib>

namespace espalier {
namespace detail::ranks {
namespace {

/// Where a rank runs.
struct Seat {
  std::array<char, MPI_MAX_PROCESSOR_NAME> machine{};
  cpu_set_t cores{};
};

/// Counts the ranks on this machine that may run on one of this rank's cores, including this rank. Machines are told
/// apart by name, because `MPI_Comm_split_type` has no nonblocking form.
int ranks_on_own_cores(Transport& transport, int ranks) {
  Seat own{.cores = processors_of_all_places()};
  if (CPU_COUNT(&own.cores) == 0) sched_getaffinity(0, sizeof own.cores, &own.cores);
  {
    const std::unique_lock lock = lock_mpi_checked();
    int length = 0;
    MPI_Get_processor_name(own.machine.data(), &length);
  }
  std::vector<Seat> all(to_bits(ranks));
  transport.gather(std::as_bytes(std::span(&own, 1)), std::as_writable_bytes(std::span(all)));
  const auto overlaps = [&](Seat other) {
    CPU_AND(&other.cores, &other.cores, &own.cores);
    return other.machine == own.machine && CPU_COUNT(&other.cores) > 0;
  };
  return std::max(static_cast<int>(std::ranges::count_if(all, overlaps)), 1);
}

int size_of_communicator(MPI_Comm communicator) {
  const std::unique_lock lock = lock_mpi_checked();
  int joins_two_groups = 0;
  if (communicator != MPI_COMM_NULL) MPI_Comm_test_inter(communicator, &joins_two_groups);
  if (communicator == MPI_COMM_NULL || joins_two_groups != 0)
    throw DistributionError("mpi::engine: the communicator is null, or is one between two groups");
  int ranks = 0;
  MPI_Comm_size(communicator, &ranks);
  return ranks;
}

void require_possible(const mpi::Splitting& sizes) {
  constexpr std::int64_t largest_size = std::int64_t{1} << 40;
  for (const auto& [name, size] : {std::pair("small_size", sizes.small_size),
                                   {"largest_table", sizes.largest_table},
                                   {"smallest_split", sizes.smallest_split}}) {
    if (size < 0 || size > largest_size)
      throw Error(fmt::format("Splitting: {} is {}, but must be from 0 to 2^40", name, size));
  }
}

Sharing sharing_for(int ranks, const mpi::Splitting& sizes) {
  // The size is at least 1, because a scalar passes between kernels as an array of one element.
  const std::int64_t small_size = std::max<std::int64_t>(sizes.small_size, 1);
  Sharing sharing{.small_size = small_size,
                  .largest_table = std::min(sizes.largest_table, small_size),
                  .smallest_split = std::min(sizes.smallest_split, small_size)};
  sharing.ranks = ranks;
  return sharing;
}

} // namespace

Group& group_of(const Engine& engine, std::string_view call) {
  if (!engine.options().ranks)
    throw DistributionError(fmt::format("{}: this engine has no ranks; make one with es::mpi::engine", call));
  return *engine.options().ranks;
}

} // namespace detail::ranks

namespace mpi {

namespace ranks = detail::ranks;

Engine engine(MPI_Comm communicator, Options options, const Splitting& splitting) {
  ranks::start_mpi();
  const int count = ranks::size_of_communicator(communicator);
  std::unique_ptr<ranks::Transport> transport = ranks::transport_over(communicator);
  const int neighbors = ranks::ranks_on_own_cores(*transport, count);
  if (options.threads == 0 && std::getenv("OMP_NUM_THREADS") == nullptr)
    options.threads = std::max(detail::usable_threads(0) / neighbors, 1);
  options.ranks = std::make_shared<ranks::Group>(std::move(transport), ranks::sharing_for(count, splitting));
  std::optional<Engine> made;
  options.ranks->together([&] {
    ranks::require_possible(splitting);
    made.emplace(options);
  });
  return made.value();
}

int rank(const Engine& engine) { return ranks::group_of(engine, "mpi::rank").rank(); }
int rank_count(const Engine& engine) { return ranks::group_of(engine, "mpi::rank_count").size(); }

Traffic traffic(const Engine& engine) {
  const ranks::Counters& counters = ranks::group_of(engine, "mpi::traffic").counters();
  return {.bytes = counters.bytes, .messages = counters.messages, .collectives = counters.collectives};
}

Rows own_rows(const Engine& engine, std::int64_t count) {
  const ranks::Group& group = ranks::group_of(engine, "mpi::own_rows");
  if (count < 0) throw ShapeError(fmt::format("mpi::own_rows: {} is not a possible number of rows", count));
  const ranks::Range rows = ranks::Cuts::even(count, group.size())[group.rank()];
  return {.begin = rows.begin, .end = rows.end};
}

} // namespace mpi
} // namespace espalier
