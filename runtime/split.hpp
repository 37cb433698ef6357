// What a Plan says about a launch, so that ranks can share it.
//
// Each rank runs the same kernel as one process would, with the same indices, on a range of the first axis. It gets an
// array as the address that element 0 would have, of which only the part that it needs is there.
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

/// What the optimizer has prepared a kernel for.
struct Roles {
  enum class Work : std::uint8_t {
    either, ///< It is divided unless it is small.
    whole,  ///< Each rank does all of it.
    paired, ///< A scan, or the fold that gives it its prefix. Their extents and models alone decide, so both are cut
            ///< alike.
    divided,
  };
  enum class Scatters : std::uint8_t {
    plain,
    to_tables, ///< Each rank scatters into a blank table, which becomes its row of the output.
    routed,    ///< Each rank has the updates of its own part of the destination.
  };
  Work work = Work::either;
  Scatters scatters = Scatters::plain;
  bool gives_prefix = false; ///< Its folds give each rank the total of the ranks before it.
  bool operator==(const Roles&) const = default;
};

/// A part of an index, as far as its range can be told before the kernel runs.
struct Term {
  enum class Kind : std::uint8_t {
    unknown,
    measure,
    below,   ///< From 0 to below a measure.
    first,   ///< The kernel's first index.
    element, ///< The second index of a segmented kernel.
    apply,   ///< `op` on earlier terms.
  };
  Kind kind = Kind::unknown;
  Op op = Op::add;
  std::array<std::uint32_t, 3> operands = {};
};

/// One read, by the rows of its array that it can reach.
struct RowNeed {
  std::size_t array = 0;
  std::uint32_t rows = 0; ///< A term.
  bool follows = false; ///< The rows move with the first index, so a share of that may read a like share of the array.
  bool is_own = false;  ///< It reads the row of its own index, in an array that has as many.
  int unused_tail = 0;  ///< The last elements of a row, which belong to other fields.
  std::uint32_t origin = 0; ///< The entry of the listing that a refusal names.
};

struct SplitArray {
  std::uint32_t rows = 0, row_length = 0; ///< Measures.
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
  std::vector<Type> columns;        ///< Of the partial results.
  std::vector<std::size_t> filters; ///< Their outputs, in the order of their scratch columns.
};

} // namespace espalier::detail
