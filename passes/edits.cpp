// Edits of a forest's shape.
#include "analysis.hpp"

namespace espalier::tree {
namespace {

Edit keeping(const Forest& forest, const Nodes& depth, const Vector<bool>& keep) {
  const auto [kept_depth, source] = unzip(compact(zip(depth, forest.node), keep));
  return {.depth = kept_depth, .source = source, .added = source < 0};
}

} // namespace

Edit remove(const Forest& forest, const Vector<bool>& marked, std::source_location at) {
  return keeping(forest, forest.depth, !(forest.fitted(marked, at) | is_below(forest, marked)));
}

// Dropping a node keeps the others in pre-order. Each of them rises by one level for each marked ancestor.
Edit splice(const Forest& forest, const Vector<bool>& marked, std::source_location at) {
  return keeping(forest, forest.depth - marks_on_path(forest, forest.fitted(marked, at)), !marked);
}

// In pre-order, a wrapper comes just before its node, so a running count of the marks gives each old node its new
// position, and the gaps are the wrappers. Each node sinks by one level for each mark on its path.
Edit wrap(const Forest& forest, const Vector<bool>& marked, std::source_location at) {
  const Nodes wrappers = scan(as_nodes(forest.fitted(marked, at)), std::plus{});
  const Nodes placed = scatter(fill(marked.size() + count(marked), -1), forest.node + wrappers, forest.node);
  const Vector<bool> added = placed < 0;
  const Nodes source = cond(added, rotate(placed, -1), placed);
  return {.depth = gather(forest.depth + marks_on_path(forest, marked), source) - as_nodes(added),
          .source = source,
          .added = added};
}

// Each node belongs to the tree of its closest ancestor that is a root or moves, and a stable sort by that owner
// collects the trees. A node that moves appears twice: as a leaf in its old tree, and as a new root. The new roots are
// listed before all old nodes, so the sort puts each at the head of its tree.
Edit lift(const Forest& forest, const Vector<bool>& marked, std::source_location at) {
  const Vector<bool> is_root = forest.depth == 0;
  const Vector<bool> moves = forest.fitted(marked, at) & !is_root;
  const Nodes roots = compact(forest.node, moves);
  const Nodes owners = concat(roots, cond(is_root, forest.node, closest_ancestor(forest, moves | is_root)));
  const auto order = grade(owners);
  const Nodes source = gather(concat(roots, forest.node), order);
  const Nodes new_depth = gather(forest.depth, source) - gather(forest.depth, gather(owners, order));
  return {.depth = new_depth, .source = source, .added = gather(moves, source) & (new_depth > 0)};
}

Edit remove(const Nodes& depth, const Vector<bool>& marked, std::source_location at) {
  return remove(Forest(depth, "remove", at), marked, at);
}

Edit splice(const Nodes& depth, const Vector<bool>& marked, std::source_location at) {
  return splice(Forest(depth, "splice", at), marked, at);
}

Edit wrap(const Nodes& depth, const Vector<bool>& marked, std::source_location at) {
  return wrap(Forest(depth, "wrap", at), marked, at);
}

Edit lift(const Nodes& depth, const Vector<bool>& marked, std::source_location at) {
  return lift(Forest(depth, "lift", at), marked, at);
}

} // namespace espalier::tree
