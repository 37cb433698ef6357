// Reads the string of an `einsum`.
#pragma once

#include <espalier/detail/graph.hpp>

namespace espalier::detail::derived {

/// Names an axis. A letter stands for itself, and the axes of `...` are -1, -2, ..., counted from their last.
using AxisLabel = int;
using AxisLabels = std::vector<AxisLabel>;

struct EinsumLabels {
  std::vector<AxisLabels> operands;
  AxisLabels output;
};

/// Raises `FormatError` for a malformed string, and `ShapeError` for one that does not fit the operands' ranks.
EinsumLabels einsum_labels(std::string_view text, const std::vector<int>& ranks, Site site);

} // namespace espalier::detail::derived
