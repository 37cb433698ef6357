// Hsu's node coordinates. They take a column for each depth, so no pass uses them.
#include "analysis.hpp"

namespace espalier::tree {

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

Nodes closest_ancestor_by_coordinates(const Matrix<std::int32_t>& coordinates, const Vector<bool>& marked,
                                      std::source_location at) {
  const Nodes candidates = compact(iota<std::int32_t>(coordinates.extent(0)), marked, at);
  const auto agrees = [](const Node& own, const Node& other) { return (other == 0) | (other == own); };
  const auto is_above = inner_product(parent_coordinates(coordinates), select_rows(coordinates, candidates), true,
                                      std::bit_and{}, agrees);
  return fold(cond(is_above, replicate(candidates, coordinates.extent(0)), -1), -1, max, Axis{1});
}

} // namespace espalier::tree
