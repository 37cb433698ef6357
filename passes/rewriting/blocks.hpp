// Rewrites blocks of consecutive nodes side by side, and keeps each in pre-order.
//
// A block is a gap buffer. Its nodes move one by one from the end of the input, which is left of the gap, to the start
// of the output, so each arrives after its children. If a rule matches it, its subtree leaves the output, and the
// rule's right side joins the input. That copies the subtrees which the rule keeps, so it is done only if they fit in
// the gap. A node is left *unfinished* if its match is too costly, if its subtree reaches into another block, or if a
// child is unfinished.
#pragma once

#include "matcher.hpp"

namespace espalier::tree {

struct RewrittenBlocks {
  /// Its columns also hold the unfinished nodes, and the gaps.
  Finished nodes;
  /// The positions of the unfinished nodes and of the roots of the finished subtrees, which together form a forest.
  Nodes upper;
  Vector<bool> is_unfinished; ///< For each of those.
  Node grower;                ///< The rule that added the most nodes at once, or -1.
};

RewrittenBlocks rewrite_blocks(const Nodes& depths, const Nodes& labels, const Vector<std::int64_t>& values,
                               const std::vector<RuleFacts>& rules, const RightSides& sides);

} // namespace espalier::tree
