// Turns linked cells back into a forest in pre-order.
#pragma once

#include "cells.hpp"

namespace espalier::tree {

/// For each node of the forest, its cell and its depth.
struct Listing {
  Nodes cell, depth;
};

/// `size` is the sum of the roots' totals.
Listing list_in_preorder(const Cells& cells, const Nodes& roots, const Index& size);

} // namespace espalier::tree
