// Kernels take row-major arrays of aligned elements. Any other array of a caller enters a program as the memory that it
// spans, and a `generate` that reads from that, which fuses as any rearrangement does.
#pragma once

#include "node.hpp"

namespace espalier::detail::derived {

/// What the graph for an array depends on, beside its type and rank.
struct Arrangement {
  int step = 1;
  bool is_strided = false;
  bool in_bytes = false; ///< Some element is not aligned.
  /// A short stride is part of the program, so that loads along its axis are not gathers.
  int short_axis = -1;
  std::int64_t short_stride = 0;
  bool operator==(const Arrangement&) const = default;
};

Arrangement arrangement_of(const Column& column);

/// The column itself. If it is strided: the vector that it spans, then as scalars its first element's position there,
/// its extents and its strides.
std::vector<Column> arranged_parts(const Column& column);
/// The array that has `parts` in place of those.
Value arranged(const Column& column, const Fields& parts, Site site);

/// The node has the column as its `data`.
Value arranged_input(const Column& column, Site site);

} // namespace espalier::detail::derived
