// Expression flattening: every operand that is not an atom gets a name in a block around its statement.
//
// A recursive walk would write each call as it leaves it, each condition as it leaves the test, and every other node as
// it enters it. So a node's position in the output is the size of everything written on entering nodes so far, which is
// a prefix sum in pre-order, plus the size of everything written on leaving nodes so far, which is a prefix sum in
// post-order. Scatters then put all nodes in place at once.
#include "analysis.hpp"

namespace espalier::tree {
namespace {

/// The new nodes that an old node can give rise to.
namespace piece {
constexpr int itself = 0, binder = 1, temporary = 2, block = 3, bits = 2;
} // namespace piece

class Flattener {
public:
  explicit Flattener(const Program& program)
      : program_(program), tree_(program),
        takes_operands_(is_any(program.role, role::call, role::operation, role::assignment)) {
    const Marks is_first = tree_.node == tree_.parent + 1;
    const Marks is_argument = is_any(tree_.parent_role, role::call, role::operation, role::assignment);
    const Marks atoms = is_atom(program.role);
    // A later operand may assign a variable after an earlier one has read it.
    const Marks may_change = gather_or(tree_.is_assigned, tree_.variable, false) & is_argument &
                             (as_nodes(next_smaller(as_nodes(atoms))) < gather_or(tree_.end, tree_.parent, 0));
    is_operand_ = materialize(is_argument | ((tree_.parent_role == role::condition) & is_first));
    is_named_ = materialize(is_operand_ & (may_change | !atoms));
    needs_block_ = !is_operand_ && scatter_if(fill(tree_.node.size(), false), tree_.parent, true, is_named_);
  }

  /// Gives a tag for each new node. Its high bits are the old node that it comes from, and its low bits say which piece
  /// of that node it is.
  [[nodiscard]] Nodes pieces() const {
    const Nodes children = child_counts(tree_);
    const Marks is_condition = program_.role == role::condition;
    const Marks stays = is_operand_ & !is_named_;
    // A node is written with its binder, if it is named, and with a leaf for each operand.
    const Nodes size =
        cond(stays, 0, as_nodes(is_named_) + 1 + cond(takes_operands_, children, as_nodes(is_condition)));
    const Nodes second_child = rotate(tree_.end, -1);
    // Counts the new nodes that the walk writes as it enters each old node: first those of a condition whose test has
    // just ended, and then the node's own.
    const Nodes after_test = scatter_if(fill(size.size(), 0), second_child, size, is_condition);
    const Nodes on_entry = after_test + as_nodes(needs_block_) + cond(takes_operands_ | is_condition, 0, size);
    // `entered` counts the new nodes written on entering nodes, up to each node in pre-order. `left` counts those
    // written on leaving nodes, before each node in post-order.
    const Nodes entered = scan(on_entry, std::plus{});
    const Nodes left =
        exclusive_scan(scatter_if(fill(size.size(), 0), tree_.postorder, size, takes_operands_), 0, std::plus{});
    // The position in the output as the walk enters each node, and as it leaves it.
    const Nodes entry = entered - on_entry + gather(left, tree_.node - tree_.depth);
    const Nodes exit = gather(entered, tree_.end - 1) + gather(left, tree_.postorder);
    const Nodes start =
        cond(takes_operands_, exit, cond(is_condition, gather_or(entry, second_child, 0), entry + after_test));
    const Nodes own = start + as_nodes(is_named_);
    const Nodes leaf = gather_or(own, tree_.parent, 0) + 1 + sibling_index(tree_, children);

    const Nodes tag = tree_.node << piece::bits;
    Nodes all = fill(size.size() + 2 * count(is_named_) + count(needs_block_), 0);
    all = scatter(all, cond(stays, leaf, own), tag + piece::itself);
    all = scatter_if(all, start, tag + piece::binder, is_named_);
    all = scatter_if(all, leaf, tag + piece::temporary, is_named_);
    return scatter_if(all, entry + after_test, tag + piece::block, needs_block_);
  }

  [[nodiscard]] Program assembled(const Nodes& pieces) const {
    const Marks follows_named = is_named_ & gather_or(is_named_, tree_.parent, false);
    const Nodes depth =
        rootfix(tree_, as_nodes((tree_.depth > 0) & !follows_named) + as_nodes(needs_block_), std::plus{});
    const Nodes temporary = exclusive_scan(as_nodes(is_named_), as_nodes(program_.names.size()), std::plus{});
    const auto [depths, roles, values, sources] = unzip(map(pieces, [&](const Node& tag) {
      const Node node = tag >> piece::bits;
      const auto is = [&](int wanted) { return (tag & ((1 << piece::bits) - 1)) == wanted; };
      const Role added = cond(is(piece::binder), role::binder, cond(is(piece::block), role::block, role::variable));
      return std::tuple{
          cond(is(piece::temporary), depth[tree_.parent[node]] + 1, depth[node] - as_nodes(!is(piece::itself))),
          cond(is(piece::itself), program_.role[node], added),
          cond(is(piece::itself), program_.value[node], cond(is(piece::block), 0, temporary[node])),
          program_.source[node]};
    }));
    return {{depths, roles, values}, sources, concat(program_.names, fill(count(is_named_), -1))};
  }

private:
  const Program& program_;
  Analysis tree_;
  Marks takes_operands_, is_operand_, is_named_, needs_block_;
};

} // namespace

Program flatten_expressions(const Program& program) {
  const detail::InPass pass("flatten_expressions");
  const Flattener flattener(program);
  return flattener.assembled(flattener.pieces());
}

} // namespace espalier::tree
