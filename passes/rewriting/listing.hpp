// Turns linked cells back into a forest in pre-order.
#pragma once

#include "cells.hpp"

#include <espalier/tree_rules.hpp>

namespace espalier::tree {

/// `starts` has the position of each root in the result, which has `size` nodes.
Rewritten list_in_preorder(const Cells& cells, const Finished& finished, const Nodes& roots, const Nodes& starts,
                           const Index& size);

} // namespace espalier::tree
