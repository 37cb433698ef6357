// Rewrites the nodes that blocks have left unfinished, on one thread. A cell is visited after its children and its
// later siblings, so this does what a recursive rewriter would do, with a list of the cells to visit in place of the
// call stack. A cell in which no rule matches never changes again, so any number of parents can share its children, and
// a rule moves or copies a subtree of any size by writing one cell.
#pragma once

#include "blocks.hpp"
#include "replacement.hpp"

namespace espalier::tree {

class Machine {
public:
  /// Stops early once the rules have built more than `most_nodes` nodes, or once a list has more.
  Machine(const RewrittenBlocks& blocks, const std::vector<RuleFacts>& rules, const RightSides& sides,
          const Node& most_nodes);

  /// The rule that most likely keeps the machine from ending: the one that has been applied most often to the cells
  /// that it has not finished rewriting.
  [[nodiscard]] Node restless_rule() const;
  /// The rule that is most likely to have made the tree large, or -1.
  [[nodiscard]] Node growing_rule() const;

  Forest upper; ///< Its node `k` starts as cell `k + 1`.
  Cells cells;
  Local<std::int32_t> cell; ///< The next to visit, which is `no_cell` at the end.
  Local<bool> is_too_large = false;

private:
  void step(const Node& most_nodes);
  void apply();
  /// For each rule, how often it has been applied to the cells that are not settled.
  [[nodiscard]] Nodes open_uses() const;

  const std::vector<RuleFacts>& rules_;
  Chosen chosen_;
  Scratch<std::int32_t> next_to_visit_; ///< The cell to visit after each.
  Local<std::int32_t> free_;            ///< The first cell that is not in use.
  Local<std::int32_t> work_;            ///< The number of nodes that rules have built.
  Local<bool> is_full_ = false;
  Replacer replacer_;
  /// For each cell that is not settled, the last rule that was applied to it, and how many have been.
  Scratch<std::tuple<std::int32_t, std::int32_t>> applied_;
  Vector<bool> copies_, may_grow_; ///< By rule.
  Local<std::int32_t> last_copying_rule_ = -1, last_growing_rule_;
};

} // namespace espalier::tree
