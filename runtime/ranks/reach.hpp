// The values that the indices of a kernel's reads can take on a part of its space.
#pragma once

#include "ranks/ranges.hpp"
#include "split.hpp"

#include <optional>
#include <span>

namespace espalier::detail::ranks {

/// The values that an index can take. It is empty if nothing is known about them.
using Reach = std::optional<Ranges>;

/// Evaluates each term on intervals, given the values of the kernel's first index and of a segmented fold's second.
std::vector<Reach> reach_of(std::span<const Term> terms, std::span<const std::int64_t> measures, const Ranges& first,
                            Range elements);

/// The indices of `range`, modulo the extent of a cyclic axis.
Ranges wrapped(Range range, std::int64_t extent);

} // namespace espalier::detail::ranks
