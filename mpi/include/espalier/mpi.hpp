// Runs programs on all ranks of an MPI communicator. Link `espalier::mpi`.
//
// Every rank must make the same runs, and the same calls of `from_parts`, `load_npy` and `collect`, in the same order.
#pragma once

#include <espalier/espalier.hpp>

#include <mpi.h>

namespace espalier {
namespace mpi {

/// The sizes, in elements, that decide how work and data are distributed.
struct Splitting {
  /// The most elements of one array that a rank may receive beyond its own share. A result up to this size is
  /// replicated on every rank.
  std::int64_t small_size = 1 << 20;
  /// An array up to this size that is gathered from or scattered into is copied to each rank.
  std::int64_t largest_table = 1 << 20;
  /// A kernel with fewer positions than this is not divided: each rank runs all of it.
  std::int64_t smallest_split = 1 << 14;
};

/// A range of the first axis.
struct Rows {
  std::int64_t begin = 0, end = 0;
};

/// What this rank has sent, since its engine was made.
struct Traffic {
  std::size_t bytes = 0;
  std::size_t messages = 0;    ///< Point-to-point messages.
  std::size_t collectives = 0; ///< Small operations in which all ranks take part.
};

} // namespace mpi

namespace detail::ranks {

Table from_parts(const Engine& engine, const std::function<Table(const Engine& alone)>& part);
/// Returns the array's own data if it is an input that is row-major, aligned and on the host. Otherwise returns
/// nothing.
std::optional<Table> as_it_lies(const Fields& array);
Table local_part(const Engine& engine, const Table& table);
mpi::Rows held_rows(const Engine& engine, const Table& table);
Table collect(const Engine& engine, const Table& table, std::optional<int> root);
bool is_split(const Table& table);

template <class T> constexpr void require_flat_parts() {
  static_assert(!is_array<T>,
                "espalier: ranks hold rows as flat arrays; pass their values and their lengths, or t.values()");
}

template <class T, int R> Table table_of_part(const Array<T, R>& part, const Engine& alone) {
  const std::optional<Table> table = as_it_lies(fields_of(part));
  return table ? *table : table_of(alone.run(part));
}

} // namespace detail::ranks

namespace mpi {

/// All ranks call this. If MPI is not initialized, that happens now, and it is finalized at exit.
Engine engine(MPI_Comm communicator = MPI_COMM_WORLD, Options options = options_from_environment(),
              const Splitting& splitting = {});

int rank(const Engine& engine);
int rank_count(const Engine& engine);
Traffic traffic(const Engine& engine);

/// The tensor whose rows are those of each rank's `part`, in the order of the ranks. Each rank computes its own part
/// without communicating.
template <class T, int R> Tensor<T, R> from_parts(const Engine& engine, const Array<T, R>& part) {
  detail::ranks::require_flat_parts<T>();
  return {detail::FromTable{}, detail::ranks::from_parts(engine, [&](const Engine& alone) {
            return detail::ranks::table_of_part(part, alone);
          })};
}

/// Each rank reads an even share of the rows.
template <class T> Tensor<detail::element_t<T>> load_npy(const Engine& engine, const detail::Path& path) {
  detail::require_npy_element<T>();
  const auto read = [&](const Engine& alone) {
    const detail::Slab slab{.number = rank(engine), .count = rank_count(engine)};
    const Array<detail::element_t<T>> part{detail::Trusted{},
                                           detail::load_npy(path, detail::domain_of<detail::element_t<T>>(), slab)};
    return detail::ranks::table_of_part(part, alone);
  };
  return {detail::FromTable{}, detail::ranks::from_parts(engine, read)};
}

/// Whether each rank has only a part of the tensor. Otherwise each rank has all of it, and may read it.
template <class T, int R> bool is_split(const Tensor<T, R>& tensor) {
  return detail::ranks::is_split(detail::table_of(tensor));
}

/// This rank's even share of `count` rows.
Rows own_rows(const Engine& engine, std::int64_t count);
/// The rows of `tensor` that `local` gives.
template <class T, int R> Rows own_rows(const Engine& engine, const Tensor<T, R>& tensor) {
  detail::ranks::require_flat_parts<T>();
  return detail::ranks::held_rows(engine, detail::table_of(tensor));
}

/// This rank's rows, without a copy. If the tensor is not split, they are an even share.
template <class T, int R> Tensor<T, R> local(const Engine& engine, const Tensor<T, R>& tensor) {
  detail::ranks::require_flat_parts<T>();
  return {detail::FromTable{}, detail::ranks::local_part(engine, detail::table_of(tensor))};
}

/// Gives the whole tensor to every rank.
template <class T, int R> Tensor<T, R> collect(const Engine& engine, const Tensor<T, R>& tensor) {
  return {detail::FromTable{}, detail::ranks::collect(engine, detail::table_of(tensor), std::nullopt)};
}
/// Gives the whole tensor to `root`, and a tensor without rows to the other ranks.
template <class T, int R> Tensor<T, R> collect(const Engine& engine, const Tensor<T, R>& tensor, int root) {
  return {detail::FromTable{}, detail::ranks::collect(engine, detail::table_of(tensor), root)};
}

} // namespace mpi
} // namespace espalier
