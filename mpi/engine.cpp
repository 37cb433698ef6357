// Makes engines over communicators.
#include "communicator.hpp"
#include "group_of.hpp"

#include <espalier/mpi.hpp>

#include <fmt/format.h>

#include <cstdlib>

namespace espalier {
namespace detail::ranks {
namespace {

/// The ranks on this machine that may run on a core of this one's, itself included.
int ranks_on_own_cores(MPI_Comm communicator) {
  cpu_set_t own = processors_of_all_places();
  if (CPU_COUNT(&own) == 0) sched_getaffinity(0, sizeof own, &own);
  MPI_Comm machine = MPI_COMM_NULL;
  MPI_Comm_split_type(communicator, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
  int count = 0;
  MPI_Comm_size(machine, &count);
  std::vector<cpu_set_t> all(to_bits(count));
  MPI_Allgather(&own, sizeof own, MPI_BYTE, all.data(), sizeof own, MPI_BYTE, machine);
  MPI_Comm_free(&machine);
  const auto overlaps = [&](cpu_set_t other) {
    CPU_AND(&other, &other, &own);
    return CPU_COUNT(&other) > 0;
  };
  return std::max(static_cast<int>(std::ranges::count_if(all, overlaps)), 1);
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

Sharing sharing_for(MPI_Comm communicator, const mpi::Splitting& sizes) {
  // A scalar passes between kernels as an array of one element.
  const std::int64_t small_size = std::max<std::int64_t>(sizes.small_size, 1);
  Sharing sharing{.small_size = small_size,
                  .largest_table = std::min(sizes.largest_table, small_size),
                  .smallest_split = std::min(sizes.smallest_split, small_size)};
  MPI_Comm_size(communicator, &sharing.ranks);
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
  int joins_two_groups = 0;
  if (communicator != MPI_COMM_NULL) MPI_Comm_test_inter(communicator, &joins_two_groups);
  if (communicator == MPI_COMM_NULL || joins_two_groups != 0)
    throw DistributionError("mpi::engine: the communicator is null, or is one between two groups");
  const int neighbors = ranks::ranks_on_own_cores(communicator);
  if (options.threads == 0 && std::getenv("OMP_NUM_THREADS") == nullptr)
    options.threads = std::max(detail::usable_threads(0) / neighbors, 1);
  options.ranks =
      std::make_shared<ranks::Group>(ranks::transport_over(communicator), ranks::sharing_for(communicator, splitting));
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
