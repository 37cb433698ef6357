// The rearrangements that only other derived operations use.
#pragma once

#include "node.hpp"

namespace espalier::detail::derived {

/// Gathers elements or rows at positions that the library computed, and which therefore need no check.
Fields at_positions(const Fields& array, const Value& positions, Site site);

} // namespace espalier::detail::derived
