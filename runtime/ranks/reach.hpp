// The values that the indices of a kernel's reads can take on a part of its space.
#pragma once

#include "ranks/ranges.hpp"
#include "split.hpp"

#include <optional>
#include <span>

namespace espalier::detail::ranks {

/// Empty if it can be anything.
using Reach = std::optional<Ranges>;

/// One for each term.
std::vector<Reach> reach_of(std::span<const Term> terms, std::span<const std::int64_t> measures, const Ranges& first,
                            Range elements);

/// Where `range` lands when it is taken around an axis.
Ranges wrapped(Range range, std::int64_t extent);

} // namespace espalier::detail::ranks
