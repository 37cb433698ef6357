#include "tree_baselines.hpp"

#include <utility>

namespace {

void parents(const TreeNode* node, std::int32_t parent, std::int32_t* out) {
  for (; node != nullptr; node = node->next) {
    out[node->number] = parent;
    if (node->first != nullptr) parents(node->first, node->number, out);
  }
}

void closest_ancestors(const TreeNode* node, std::int32_t closest, std::int32_t* out) {
  for (; node != nullptr; node = node->next) {
    out[node->number] = closest;
    if (node->first != nullptr) closest_ancestors(node->first, node->kind != 0 ? node->number : closest, out);
  }
}

std::int32_t subtree_sums(const TreeNode* node, std::int32_t* out) {
  std::int32_t total = 0;
  for (; node != nullptr; node = node->next)
    total += out[node->number] =
        static_cast<std::int32_t>(node->value) + (node->first != nullptr ? subtree_sums(node->first, out) : 0);
  return total;
}

} // namespace

void link_nodes(std::span<const std::int32_t> depth, std::span<TreeNode> arena) {
  std::vector<TreeNode*> path;
  for (std::size_t k = 0; k < depth.size(); ++k) {
    const auto level = static_cast<std::size_t>(depth[k]);
    arena[k].number = static_cast<std::int32_t>(k);
    if (level < path.size()) path[level]->next = &arena[k];
    if (level == path.size() && level > 0) path.back()->first = &arena[k];
    path.resize(level);
    path.push_back(&arena[k]);
  }
}

void visit_recursively(Query query, std::span<const TreeNode> arena, std::span<std::int32_t> out) {
  if (query == Query::parents) parents(arena.data(), -1, out.data());
  if (query == Query::closest_ancestors) closest_ancestors(arena.data(), -1, out.data());
  if (query == Query::subtree_sums) subtree_sums(arena.data(), out.data());
}

void loop_over_columns(Query query, std::span<const std::int32_t> depth, std::span<const bool> marked,
                       std::span<const std::int32_t> values, std::span<std::int32_t> out) {
  const auto size = static_cast<std::int32_t>(depth.size());
  static std::vector<std::int32_t> by_depth; // The answer for the next node at each depth, as set by its parent.
  static std::vector<std::int32_t> sums;     // The total of the sibling subtrees visited so far at each depth.
  by_depth.resize(depth.size() + 2);
  sums.resize(depth.size() + 2);
  if (query == Query::subtree_sums) {
    for (std::int32_t node = size - 1; node >= 0; --node) {
      out[node] = values[node] + std::exchange(sums[depth[node] + 1], 0);
      sums[depth[node]] += out[node];
    }
    sums[0] = 0;
    return;
  }
  by_depth[0] = -1;
  for (std::int32_t node = 0; node < size; ++node) {
    const std::int32_t above = out[node] = by_depth[depth[node]];
    by_depth[depth[node] + 1] =
        query == Query::parents ? node : above + ((node - above) & -static_cast<std::int32_t>(marked[node]));
  }
}
