// Edits that copy or move whole subtrees.
#include "analysis.hpp"

#include <espalier/tree_columns.hpp>

namespace espalier::detail {

using tree::as_nodes;
using tree::Forest;
using tree::Nodes;

// A new tree goes into the gap before one old position. Several trees share a gap only at the ends of nested subtrees,
// where the inner one comes first, as in post-order. So each node moves right by the size of the trees in earlier gaps.
tree::Edit insertion(const Forest& forest, const Vector<bool>& marked, const Forest& others, tree::Position position,
                     Site site) {
  using enum tree::Position;
  const Nodes all_roots = compact(others.node, others.depth == 0);
  const Nodes found = compact(forest.node, forest.fitted(marked, site.location));
  const Index count =
      check(found.size() == all_roots.size(), found.size(),
            {std::string(site.operation) + ": {} nodes are marked, but there are {} trees", site.location},
            found.size(), all_roots.size());
  const Nodes anchors = take(found, count);
  const Nodes roots = take(all_roots, count);
  const bool is_at_end = position == after || position == last_child;
  const Nodes gaps = is_at_end ? gather(forest.end, anchors) : anchors + (position == first_child ? 1 : 0);
  const Nodes levels = gather(forest.depth, anchors) + (position == before || position == after ? 0 : 1);
  const Nodes sizes = gather(others.end - others.node, roots);
  const Vector<std::int64_t> order = is_at_end ? grade(gather(forest.postorder, anchors)) : iota(anchors.size());
  const Nodes starts = gaps + scatter(sizes, order, exclusive_scan(gather(sizes, order), 0, std::plus{}));

  const tree::Node size = as_nodes(forest.depth.size());
  const Nodes shifts = scan(scatter(fill(size + 1, 0), gaps, sizes, std::plus{}), std::plus{});
  const Nodes which = scan(as_nodes(others.depth == 0), std::plus{}) - 1;
  const Nodes places = concat(forest.node + take(shifts, size), others.node + gather(starts - roots, which));
  const Nodes source = scatter(fill(places.size(), 0), places, iota<std::int32_t>(places.size()));
  return {.depth = gather(concat(forest.depth, others.depth + gather(levels, which)), source),
          .source = source,
          .added = source >= size};
}

// A node comes after its parent and the subtrees of its earlier siblings. Summing that distance along the path from the
// root gives its position.
tree::Edit reordering(const Forest& forest, const Vector<std::int64_t>& order) {
  const Nodes family = gather(forest.parent, order) + 1;
  const Nodes earlier = exclusive_scan(gather(forest.end - forest.node, order), 0, std::plus{});
  const Nodes before_family =
      scatter_if(fill(order.size() + 1, 0), family, earlier, family != gather_or(family, forest.node - 1, -1));
  const Nodes shift = scatter(forest.node, order, earlier - gather(before_family, family) + as_nodes(family > 0));
  const Nodes source = scatter(forest.node, rootfix(forest, shift, std::plus{}), forest.node);
  return {.depth = gather(forest.depth, source), .source = source, .added = source < 0};
}

tree::Edit copies_of_subtrees(const Forest& forest, const Nodes& roots, Location at) {
  const auto [depth, source] = unzip(expand(
      roots, [&](const tree::Node& root) { return forest.end[Extent(root, at)] - root; },
      [&](const tree::Node& root, const Index& k) {
        return std::tuple{forest.depth[root + k] - forest.depth[root], root + as_nodes(k)};
      }));
  return {.depth = depth, .source = source, .added = source < 0};
}

} // namespace espalier::detail
