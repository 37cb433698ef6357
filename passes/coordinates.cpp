// Hsu's node coordinates. They need a column for each depth, which is too much for a deep tree, so no pass uses them.
#include "analysis.hpp"

namespace espalier::tree {

// A node's entry in column `level` counts the nodes of that depth up to it in pre-order, which is a scan down each
// column. The last of those nodes is its ancestor at that depth, so a node's row extends its parent's row.
Matrix<std::int32_t> coordinates(const Nodes& depth, std::source_location at) {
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

// A node is above another if its row, ignoring trailing zeros, is a prefix of the row of the other's parent. One inner
// product tests that for every node and every marked candidate. The closest ancestor is the last one in pre-order.
Nodes closest_ancestor_by_coordinates(const Matrix<std::int32_t>& coordinates, const Vector<bool>& marked,
                                      std::source_location at) {
  const Nodes candidates = compact(iota<std::int32_t>(coordinates.extent(0)), marked, at);
  const auto agrees = [](const Node& own, const Node& other) { return (other == 0) | (other == own); };
  const auto is_above = inner_product(parent_coordinates(coordinates), select_rows(coordinates, candidates), true,
                                      std::bit_and{}, agrees);
  return fold(cond(is_above, replicate(candidates, coordinates.extent(0)), -1), -1, max, Axis{1});
}

} // namespace espalier::tree
