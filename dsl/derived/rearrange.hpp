// The rearrangements that only other derived operations use.
#pragma once

#include "node.hpp"

namespace espalier::detail::derived {

/// The elements or rows at positions that the library computed.
Fields at_positions(const Fields& array, const Value& positions, Site site);

} // namespace espalier::detail::derived
