// Rewrites the nodes that blocks have left unfinished, on one thread. A cell is visited after its children and its
// later siblings, so this does what a recursive rewriter would do, with a list of the cells to visit in place of the
// call stack. A cell in which no rule matches never changes again, so any number of parents can share its children, and
// a rule moves or copies a subtree of any size by writing one cell.
#pragma once

#include "blocks.hpp"

namespace espalier::tree {

class Machine {
public:
  /// Stops early once the rules have built more than `most_nodes` nodes, or once a list has more.
  Machine(const RewrittenBlocks& blocks, const std::vector<RuleFacts>& rules, const Node& most_nodes);

  Forest upper; ///< Its node `k` starts as cell `k + 1`.
  Cells cells;
  Local<std::int32_t> cell; ///< The next to visit, which is `no_cell` at the end.
  Local<bool> is_too_large = false;
  Local<std::int32_t> last_rule = -1, last_copying_rule = -1;
  Local<std::int32_t> last_growing_rule; ///< It starts as the grower of the blocks.

private:
  void step(const Node& most_nodes);
  /// Gives whether no rule can match the cell afterwards.
  Truth apply(std::int32_t number, const Bindings& bindings);

  const std::vector<RuleFacts>& rules_;
  Table<std::int32_t> next_to_visit_; ///< The cell to visit after each.
  Local<std::int32_t> free_;          ///< The first cell that is not in use.
  Local<std::int32_t> work_;          ///< The number of nodes that rules have built.
  Local<bool> is_full_ = false;
};

} // namespace espalier::tree
