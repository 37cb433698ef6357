// What `explain` says about one kernel.
#pragma once

#include "ir/kernel.hpp"

#include <string>

namespace espalier::detail {

/// What it does and over which space, given each extent as text.
std::string describe_space(const ir::Kernel& kernel, const std::vector<std::string>& extents);

/// Its work and its depth, in terms of its `n` positions.
std::string describe_cost(const ir::Kernel& kernel);

} // namespace espalier::detail
