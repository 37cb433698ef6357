// Undirected graphs, and problems on them in plain C++.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace irregular {

/// Each vertex's neighbors are in rising order. An edge may occur more than once.
struct Graph {
  std::vector<int> offsets, neighbors;

  [[nodiscard]] std::size_t size() const { return offsets.size() - 1; }
  [[nodiscard]] std::span<const int> around(std::size_t vertex) const {
    return {neighbors.data() + offsets[vertex], neighbors.data() + offsets[vertex + 1]};
  }
};

Graph random_graph(std::size_t vertices, std::size_t edges);
Graph grid_graph(int height, int width);

inline constexpr int page_rank_steps = 10;

/// The distance of each vertex from vertex 0, or -1.
std::vector<int> breadth_first_twin(const Graph& graph);
std::vector<double> page_rank_twin(const Graph& graph);
/// The first maximal independent set in lexicographic order: 1 for its members, and 2 for the other vertices.
std::vector<std::uint8_t> independent_set_twin(const Graph& graph);
/// The number of paths u < v < w whose ends are neighbors.
std::int64_t triangles_twin(const Graph& graph);

} // namespace irregular
