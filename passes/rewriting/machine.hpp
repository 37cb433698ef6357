// Visits cells one after another, and rewrites each until no rule matches it. A cell is visited after its children and
// its later siblings, so this does what a recursive rewriter would do, with `Cells::thens` in place of the call stack.
#pragma once

#include "cells.hpp"
#include "rule_facts.hpp"

namespace espalier::tree {

/// All that a machine needs to go on after it has stopped.
struct Machine {
  /// Visits `cell` and those that it leads to, and then does the same for each cell of the agenda from `done` on.
  ///
  /// It stops early if it needs more cells than there are, once `work` exceeds `most_work`, or once a list has more
  /// than `most_nodes` nodes.
  void run(const std::vector<RuleFacts>& rules, const Node& most_work, const Node& most_nodes,
           const std::optional<Nodes>& agenda = {});
  State state();

  Cells cells;
  Node cell = no_cell; ///< The next to visit.
  Node free = 0;       ///< The first cell that is not in use.
  Node done = 0;
  Node work = 0; ///< The number of nodes that rules have built.
  Truth is_full = false, is_too_large = false;
  Node last_rule = -1, last_copying_rule = -1;
};

} // namespace espalier::tree
