// Queries about a forest's shape.
#include "analysis.hpp"

namespace espalier::tree {
namespace {

Nodes checked(const Nodes& depth, const std::string& operation, std::source_location at) {
  const Index size = check(depth.size() <= INT32_MAX, depth.size(),
                           {operation + ": {} nodes are too many to number in 32 bits", at}, depth.size());
  const auto deepest = [&](const Index& node) { return cond(node > 0, depth[node - 1] + 1, 0); };
  const auto if_wrong = [&](const Index& node, const Node& own) {
    return cond((own < 0) | (own > deepest(node)), as_nodes(node), INT32_MAX);
  };
  const Node wrong = fold(imap(depth, if_wrong), INT32_MAX, min);
  return check(wrong >= size, depth, {operation + ": the depth at position {} is {}, but must be from 0 to {}", at},
               wrong, depth[wrong], deepest(wrong));
}

} // namespace

Forest::Forest(const Nodes& depths, const char* operation, std::source_location at)
    : Forest(unchecked(checked(depths, operation, at))) {}

// In pre-order, a node's parent is the nearest earlier node that is shallower, and its subtree ends at the next node
// that is no deeper.
Forest Forest::unchecked(const Nodes& depths) {
  return {depths, as_nodes(previous_smaller(depths)), as_nodes(next_smaller_equal(depths))};
}

// Post-order puts before a node everything up to the end of its subtree, except itself and its ancestors.
Forest::Forest(Nodes depths, Nodes parents, Nodes ends)
    : depth(std::move(depths)),
      node(imap(depth, [](const Index& own, const Node& /*depth*/) { return as_nodes(own); })),
      parent(std::move(parents)), end(std::move(ends)), postorder(end - 1 - depth),
      next_sibling(cond(gather_or(depth, end, -1) == depth, end, -1)) {
  const Nodes counts = child_counts(*this);
  const Nodes starts = exclusive_scan(concat(counts, fill(1, 0)), 0, std::plus{});
  const Nodes places = gather_or(starts, parent, 0) + sibling_index(*this, counts);
  children = from_offsets(scatter_if(fill(last(starts), 0), places, node, parent >= 0), starts);
  height = leaffix(*this, depth, max) - depth;
}

Node Forest::child(const Node& of, const Index& k) const {
  using Cursor = std::tuple<Node, Index>;
  const Node first = cond((of != -1) & (k >= 0) && end[of] > of + 1, of + 1, -1);
  const auto goes_on = [&](const Cursor& cursor) { return (std::get<0>(cursor) >= 0) & (std::get<1>(cursor) < k); };
  const auto step = [&](const Cursor& cursor) {
    return Cursor{next_sibling[std::get<0>(cursor)], std::get<1>(cursor) + 1};
  };
  return std::get<0>(while_loop(Cursor{first, 0}, goes_on, step));
}

Nodes Forest::child(const Nodes& of, const Index& k) const {
  return map(of, [&](const Node& each) { return child(each, k); });
}

Nodes child_counts(const Forest& forest) {
  return scatter_if(fill(forest.depth.size(), 0), forest.parent, 1, forest.parent >= 0, std::plus{});
}

// A whole subtree has one more node than its nodes have children, so `1 - child_counts` sums to 1 over it. The sum from
// a parent's first child up to a node therefore counts the node's earlier siblings.
Nodes sibling_index(const Forest& forest, const Nodes& child_counts) {
  const Nodes subtrees = exclusive_scan(1 - child_counts, 0, std::plus{});
  return subtrees - gather(subtrees, forest.parent + 1);
}

// The marks on a path are those on all nodes up to it in pre-order, minus those on the nodes whose subtrees have ended.
// Those are the first `node - depth` nodes in post-order.
Nodes marks_on_path(const Forest& forest, const Vector<bool>& marked) {
  const auto closing = scatter_if(fill(marked.size(), false), forest.postorder, true, marked);
  return scan(as_nodes(marked), std::plus{}) -
         gather(exclusive_scan(as_nodes(closing), 0, std::plus{}), forest.node - forest.depth);
}

// Let a marked node reach to the end of its subtree, and any other node only to the next node. Then the only earlier
// nodes that reach at least as far as a given node are its marked ancestors, so the closest one is a nearest smaller
// value of the negated reaches.
Nodes closest_ancestor(const Forest& forest, const Vector<bool>& marked) {
  return as_nodes(previous_smaller_equal(-cond(marked, forest.end, forest.node + 1)));
}

// A node is below a marked one if some earlier marked subtree ends after it, which a running maximum of the ends shows.
Vector<bool> is_below(const Forest& forest, const Vector<bool>& marked) {
  return exclusive_scan(cond(marked, forest.end, 0), 0, max) > forest.node;
}

Nodes parents(const Nodes& depth, std::source_location at) { return Forest(depth, "parents", at).parent; }

Nodes subtree_sizes(const Nodes& depth, std::source_location at) {
  const Forest forest(depth, "subtree_sizes", at);
  return forest.end - forest.node;
}

Nodes sibling_index(const Nodes& depth, std::source_location at) {
  const Forest forest(depth, "sibling_index", at);
  return sibling_index(forest, child_counts(forest));
}

Nodes closest_ancestor(const Nodes& depth, const Vector<bool>& marked, std::source_location at) {
  const Forest forest(depth, "closest_ancestor", at);
  return closest_ancestor(forest, forest.fitted(marked, at));
}

Vector<bool> is_ancestor(const Nodes& depth, const Nodes& above, const Nodes& below, std::source_location at) {
  const Forest forest(depth, "is_ancestor", at);
  const auto end_of = [&](const Node& node) { return cond(node == -1, 0, forest.end[Extent(node, at)]); };
  const auto is_above = [&](const Node& a, const Node& b) { return (a < b) & (end_of(b) <= end_of(a)); };
  return zip_with(above, below, is_above, at);
}

Vector<Nodes> group_by_ancestor(const Nodes& depth, const Vector<bool>& marked, std::source_location at) {
  const Forest forest(depth, "group_by_ancestor", at);
  const Nodes ancestor = closest_ancestor(forest, forest.fitted(marked, at));
  return std::get<1>(group_by(cond(forest.depth == 0, forest.node, ancestor), forest.node));
}

} // namespace espalier::tree

namespace espalier::detail {

Vector<bool> is_split(const tree::Forest& forest, const Index& width) {
  return (forest.node ^ (forest.end - 1)) >= tree::as_nodes(min(width, INT32_MAX));
}

// A node that is below no whole subtree is a root, or has a split parent. That takes a scan, where parents take a
// search.
tree::Nodes split_nodes_and_children(const tree::Forest& forest, const Index& width) {
  const Vector<bool> splits = is_split(forest, width);
  return compact(forest.node, (!tree::is_below(forest, !splits)) & (splits | (forest.depth > 0)));
}

} // namespace espalier::detail
