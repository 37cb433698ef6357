// Questions about a forest's shape, and edits of it.
#include "analysis.hpp"

namespace espalier::tree {
namespace {

Nodes checked(const Nodes& depth, const std::string& operation, Here at) {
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

Edit keeping(const Forest& forest, const Nodes& depth, const Vector<bool>& keep) {
  const auto [kept_depth, source] = unzip(compact(zip(depth, forest.node), keep));
  return {.depth = kept_depth, .source = source, .added = source < 0};
}

} // namespace

Forest::Forest(const Nodes& depths, const char* operation, Here at)
    : Forest(unchecked(checked(depths, operation, at))) {}

Forest Forest::unchecked(const Nodes& depths) {
  Forest forest;
  forest.depth = depths;
  forest.node = imap(depths, [](const Index& node, const Node& /*depth*/) { return as_nodes(node); });
  forest.parent = as_nodes(previous_smaller(depths));
  forest.end = as_nodes(next_smaller_equal(depths));
  forest.postorder = forest.end - 1 - depths;
  return forest;
}

Nodes child_counts(const Forest& forest) {
  return scatter_if(fill(forest.depth.size(), 0), forest.parent, 1, forest.parent >= 0, std::plus{});
}

// Over a whole subtree, the nodes outnumber the children by one.
Nodes sibling_index(const Forest& forest, const Nodes& child_counts) {
  const Nodes subtrees = exclusive_scan(1 - child_counts, 0, std::plus{});
  return subtrees - gather(subtrees, forest.parent + 1);
}

Nodes marks_on_path(const Forest& forest, const Vector<bool>& marked) {
  const auto closing = scatter_if(fill(marked.size(), false), forest.postorder, true, marked);
  return scan(as_nodes(marked), std::plus{}) -
         gather(exclusive_scan(as_nodes(closing), 0, std::plus{}), forest.node - forest.depth);
}

// Of all earlier nodes, only a marked ancestor reaches as far as a node does.
Nodes closest_ancestor(const Forest& forest, const Vector<bool>& marked) {
  return as_nodes(previous_smaller_equal(-cond(marked, forest.end, forest.node + 1)));
}

Vector<bool> is_below(const Forest& forest, const Vector<bool>& marked) {
  return exclusive_scan(cond(marked, forest.end, 0), 0, max) > forest.node;
}

Nodes parents(const Nodes& depth, Here at) { return Forest(depth, "parents", at).parent; }

Nodes subtree_sizes(const Nodes& depth, Here at) {
  const Forest forest(depth, "subtree_sizes", at);
  return forest.end - forest.node;
}

Nodes sibling_index(const Nodes& depth, Here at) {
  const Forest forest(depth, "sibling_index", at);
  return sibling_index(forest, child_counts(forest));
}

Nodes closest_ancestor(const Nodes& depth, const Vector<bool>& marked, Here at) {
  const Forest forest(depth, "closest_ancestor", at);
  return closest_ancestor(forest, forest.fitted(marked, at));
}

Vector<bool> is_ancestor(const Nodes& depth, const Nodes& above, const Nodes& below, Here at) {
  const Forest forest(depth, "is_ancestor", at);
  const auto end_of = [&](const Node& node) { return cond(node == -1, 0, forest.end[Extent(node, at)]); };
  const auto is_above = [&](const Node& a, const Node& b) { return (a < b) & (end_of(b) <= end_of(a)); };
  return zip_with(above, below, is_above, at);
}

Vector<Nodes> group_by_ancestor(const Nodes& depth, const Vector<bool>& marked, Here at) {
  const Forest forest(depth, "group_by_ancestor", at);
  const Nodes ancestor = closest_ancestor(forest, forest.fitted(marked, at));
  return std::get<1>(group_by(cond(forest.depth == 0, forest.node, ancestor), forest.node));
}

Edit remove(const Nodes& depth, const Vector<bool>& marked, Here at) {
  const Forest forest(depth, "remove", at);
  return keeping(forest, forest.depth, !(forest.fitted(marked, at) | is_below(forest, marked)));
}

Edit splice(const Nodes& depth, const Vector<bool>& marked, Here at) {
  const Forest forest(depth, "splice", at);
  return keeping(forest, forest.depth - marks_on_path(forest, forest.fitted(marked, at)), !marked);
}

Edit wrap(const Nodes& depth, const Vector<bool>& marked, Here at) {
  const Forest forest(depth, "wrap", at);
  const Nodes wrappers = scan(as_nodes(forest.fitted(marked, at)), std::plus{});
  const Nodes placed = scatter(fill(depth.size() + count(marked), -1), forest.node + wrappers, forest.node);
  const Vector<bool> added = placed < 0;
  const Nodes source = cond(added, rotate(placed, -1), placed);
  return {.depth = gather(forest.depth + marks_on_path(forest, marked), source) - as_nodes(added),
          .source = source,
          .added = added};
}

// The new roots are listed before all old nodes, so a stable sort puts each at the head of its tree.
Edit lift(const Nodes& depth, const Vector<bool>& marked, Here at) {
  const Forest forest(depth, "lift", at);
  const Vector<bool> is_root = forest.depth == 0;
  const Vector<bool> moves = forest.fitted(marked, at) & !is_root;
  const Nodes roots = compact(forest.node, moves);
  const Nodes owners = concat(roots, cond(is_root, forest.node, closest_ancestor(forest, moves | is_root)));
  const auto order = grade(owners);
  const Nodes source = gather(concat(roots, forest.node), order);
  const Nodes new_depth = gather(forest.depth, source) - gather(forest.depth, gather(owners, order));
  return {.depth = new_depth, .source = source, .added = gather(moves, source) & (new_depth > 0)};
}

Matrix<std::int32_t> coordinates(const Nodes& depth, Here at) {
  const Nodes valid = Forest(depth, "coordinates", at).depth;
  const auto ones = generate({valid.size(), fold(valid, -1, max) + 1},
                             [&](const Index& node, const Index& level) { return as_nodes(valid[node] == level); });
  return imap(scan(ones, std::plus{}, Axis{0}), [&](const Index& node, const Index& level, const Node& count) {
    return cond(level <= valid[node], count, 0);
  });
}

Matrix<std::int32_t> parent_coordinates(const Matrix<std::int32_t>& coordinates) {
  return imap(coordinates, [&](const Index& node, const Index& level, const Node& entry) {
    return cond(level + 1 < coordinates.extent(1) && coordinates(node, level + 1) != 0, entry, 0);
  });
}

Nodes closest_ancestor_by_coordinates(const Matrix<std::int32_t>& coordinates, const Vector<bool>& marked, Here at) {
  const Nodes candidates = compact(iota<std::int32_t>(coordinates.extent(0)), marked, at);
  const auto agrees = [](const Node& own, const Node& other) { return (other == 0) | (other == own); };
  const auto is_above = inner_product(parent_coordinates(coordinates), select_rows(coordinates, candidates), true,
                                      std::bit_and{}, agrees);
  return fold(cond(is_above, replicate(candidates, coordinates.extent(0)), -1), -1, max, Axis{1});
}

} // namespace espalier::tree
