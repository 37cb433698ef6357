// What a Plan says about a launch, so that it can be distributed over ranks.
//
// Each rank runs the same kernel as one process would, with the same indices, on a range of the first axis. It gets
// each array as the address that element 0 would have, although only the part that it needs is in its memory.
#pragma once

#include <espalier/detail/scalar.hpp>

#include <array>
#include <vector>

namespace espalier::detail {

/// How many ranks there are, and the sizes that `mpi::Splitting` has.
struct Sharing {
  int ranks = 1;
  std::int64_t small_size = 0, largest_table = 0, smallest_split = 0;
};

/// How the optimizer means a kernel to be distributed.
struct Roles {
  enum class Work : std::uint8_t {
    either, ///< It is divided unless it is small.
    whole,  ///< Each rank does all of it.
    /// A scan, or the fold that computes its prefix for each rank. Only their extents and `Split::models` decide the
    /// cuts, so that both are cut alike.
    paired,
    divided,
  };
  enum class Scatters : std::uint8_t {
    plain,
    to_tables, ///< Each rank scatters into a table of identities, which becomes its row of the output.
    received,  ///< A remote scatter has brought each rank the updates for its own part of the destination.
  };
  Work work = Work::either;
  Scatters scatters = Scatters::plain;
  bool gives_prefix = false; ///< Its folds give each rank the total of the ranks before it.
  bool operator==(const Roles&) const = default;
};

/// A node of the formula for the first index of a read. Ranks evaluate the formula on intervals before the kernel runs.
struct Term {
  enum class Kind : std::uint8_t {
    unknown,
    measure,
    below,   ///< Any value from 0 up to, but not including, one of `Split::measures`.
    first,   ///< The kernel's first index.
    element, ///< The second index of a segmented fold.
    apply,   ///< `op` on earlier terms.
  };
  Kind kind = Kind::unknown;
  Op op = Op::add;
  std::array<std::uint32_t, 3> operands = {};
};

/// Describes one read by the rows of its array that it can reach.
struct RowNeed {
  std::size_t array = 0;
  std::uint32_t rows = 0; ///< The number of the term that gives the row.
  /// The row rises or falls with the first index, so a rank's part of that axis reads a similar part of the array.
  bool follows = false;
  bool is_own = false; ///< It reads the row of its own index, in an array that has as many.
  int unused_tail = 0; ///< How many elements at the end of a row are not read, because they belong to other fields.
  std::uint32_t origin = 0; ///< The entry of the listing that a refusal names.
};

struct SplitArray {
  std::uint32_t rows = 0, row_length = 0; ///< Positions in `Split::measures`.
  int element_bytes = 1;
};

struct Split {
  Roles roles;
  bool is_reversed = false;            ///< The kernel walks the first axis from its end.
  std::vector<std::uint32_t> measures; ///< Scalars of the Plan. The first is the extent of the first axis.
  std::vector<Term> terms;
  std::vector<SplitArray> arrays; ///< The inputs, then the source of each output that has one.
  std::vector<RowNeed> needs;
  std::vector<std::size_t> models;  ///< The first of these arrays that is split decides where the axis is cut.
  std::vector<Type> columns;        ///< The type of each column of partial results.
  std::vector<std::size_t> filters; ///< The output of each filter, in the order of their scratch columns.
};

} // namespace espalier::detail
