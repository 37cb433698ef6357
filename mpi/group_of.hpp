// Finds the group of ranks behind a public engine.
#pragma once

#include "ranks/group.hpp"

#include <espalier/engine.hpp>

namespace espalier::detail::ranks {

/// Raises `DistributionError` for an engine that has no ranks.
Group& group_of(const Engine& engine, std::string_view call);

} // namespace espalier::detail::ranks
