// Rewrites of active nodes, after which fewer rules are needed. `active` has a flag for each output.
#pragma once

#include "derivatives/context.hpp"

namespace espalier::detail::derivatives {

/// Splits a fold or a scan into those of its independent fields. Each active one becomes a sum, a first extreme, or one
/// with a single axis and no initial value.
Fields plain_fold(Context& context, const Node& node, const std::vector<bool>& active);

/// Gives a scatter that adds or that writes to no element twice, or else folds.
Fields plain_scatter(Context& context, const Node& node, const std::vector<bool>& active);

Fields sort_as_gather(const Node& node);

} // namespace espalier::detail::derivatives
