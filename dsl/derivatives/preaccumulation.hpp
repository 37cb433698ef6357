// The reverse of a small loop, without a tape.
#pragma once

#include "derivatives/reverse.hpp"

namespace espalier::detail::derivatives {

/// Adds the terms of a loop that depends on the argument only through a few scalars. Gives false for any other loop.
bool reverse_by_tangents(ReversePass& pass, const Node& loop, const std::vector<Terms>& terms);

} // namespace espalier::detail::derivatives
