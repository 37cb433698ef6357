// Kernels take only row-major arrays of aligned elements. A caller's array with any other layout enters a program in
// two parts: a flat vector over the memory that it spans, and a `generate` that reads from that vector. The `generate`
// fuses like any other rearrangement.
#pragma once

#include "node.hpp"

namespace espalier::detail::derived {

/// The properties of an array's layout that its graph depends on, besides its type and rank.
struct Arrangement {
  int step = 1;
  bool is_strided = false;
  bool in_bytes = false; ///< Some element is misaligned, so the memory is read byte by byte.
  /// The smallest stride, if it is short, is compiled in as a constant, so that loads along its axis are not gathers.
  int short_axis = -1;
  std::int64_t short_stride = 0;
  bool operator==(const Arrangement&) const = default;
};

Arrangement arrangement_of(const Column& column);

/// Returns just the column, unless it is strided. Then it returns the vector that the column spans, followed by these
/// scalars: the position of its first element in that vector, its extents, and its strides.
std::vector<Column> arranged_parts(const Column& column);
/// Builds the array from `parts`, which are graph values that correspond to `arranged_parts(column)`.
Value arranged(const Column& column, const Fields& parts, Site site);

/// Makes the input for a column of any layout. The resulting node keeps the column as its `data`.
Value arranged_input(const Column& column, Site site);

} // namespace espalier::detail::derived
