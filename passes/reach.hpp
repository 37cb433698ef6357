// Reachability among variables and functions, whose references form a general graph and not a tree.
#pragma once

#include "analysis.hpp"

namespace espalier::tree {

/// Items in numbered lists. List `k` is `items` from `first[k]` up to `first[k + 1]`.
struct Lists {
  /// Puts each value in the list that its key names, in order.
  static Lists from_pairs(const Nodes& keys, const Nodes& values, const Index& count);

  [[nodiscard]] Nodes sizes() const { return drop(first, 1) - take(first, first.size() - 1); }

  Nodes first, items;
};

/// Pairs of a search's start and a vertex that it reached, in the order of the searches.
struct Reached {
  Nodes start, vertex;
};

/// Searches from each start, and never enters that start's barrier vertex. `edges` lists the successors of each vertex.
/// A path can be as long as the program, so this is one sequential loop, whose work is the number of edges that it
/// crosses.
Reached reach(const Lists& edges, const Nodes& starts, const Nodes& barriers);

} // namespace espalier::tree
