#include "../graphs.hpp"

#include <algorithm>
#include <numeric>
#include <random>

namespace irregular {
namespace {

using Edges = std::vector<std::pair<int, int>>;

std::size_t place(int vertex) { return static_cast<std::size_t>(vertex); }

Graph graph_of(std::size_t vertices, const Edges& edges) {
  Graph graph{.offsets = std::vector<int>(vertices + 1), .neighbors = std::vector<int>(2 * edges.size())};
  for (const auto& [a, b] : edges) ++graph.offsets[place(a) + 1], ++graph.offsets[place(b) + 1];
  std::partial_sum(graph.offsets.begin(), graph.offsets.end(), graph.offsets.begin());
  std::vector<int> next = graph.offsets;
  for (const auto& [a, b] : edges)
    graph.neighbors[place(next[place(a)]++)] = b, graph.neighbors[place(next[place(b)]++)] = a;
  for (std::size_t v = 0; v < vertices; ++v)
    std::sort(graph.neighbors.begin() + graph.offsets[v], graph.neighbors.begin() + graph.offsets[v + 1]);
  return graph;
}

} // namespace

Graph random_graph(std::size_t vertices, std::size_t edges) {
  std::mt19937 random(static_cast<unsigned>(vertices));
  Edges all;
  while (all.size() < edges) {
    const auto a = static_cast<int>(random() % vertices);
    const auto b = static_cast<int>(random() % vertices);
    if (a != b) all.emplace_back(a, b);
  }
  return graph_of(vertices, all);
}

Graph grid_graph(int height, int width) {
  Edges all;
  for (int v = 0; v < height * width; ++v) {
    if ((v % width) + 1 < width) all.emplace_back(v, v + 1);
    if (v + width < height * width) all.emplace_back(v, v + width);
  }
  return graph_of(place(height * width), all);
}

std::vector<int> breadth_first_twin(const Graph& graph) {
  std::vector<int> distances(graph.size(), -1);
  std::vector<int> queue{0};
  distances[0] = 0;
  queue.reserve(graph.size());
  for (std::size_t head = 0; head < queue.size(); ++head) {
    const std::size_t u = place(queue[head]);
    for (const int v : graph.around(u)) {
      if (distances[place(v)] < 0) distances[place(v)] = distances[u] + 1, queue.push_back(v);
    }
  }
  return distances;
}

std::vector<double> page_rank_twin(const Graph& graph) {
  const auto n = static_cast<double>(graph.size());
  std::vector<double> ranks(graph.size(), 1 / n);
  std::vector<double> shares(graph.size());
  for (int step = 0; step < page_rank_steps; ++step) {
#pragma omp parallel for
    for (std::size_t v = 0; v < graph.size(); ++v)
      shares[v] = ranks[v] / std::max(graph.offsets[v + 1] - graph.offsets[v], 1);
#pragma omp parallel for
    for (std::size_t v = 0; v < graph.size(); ++v) {
      double total = 0;
      for (const int u : graph.around(v)) total += shares[place(u)];
      ranks[v] = (0.15 / n) + (0.85 * total);
    }
  }
  return ranks;
}

std::vector<std::uint8_t> independent_set_twin(const Graph& graph) {
  std::vector<std::uint8_t> states(graph.size());
  for (std::size_t v = 0; v < graph.size(); ++v) {
    if (states[v] != 0) continue;
    states[v] = 1;
    for (const int u : graph.around(v)) states[place(u)] = 2;
  }
  return states;
}

std::int64_t triangles_twin(const Graph& graph) {
  std::int64_t count = 0;
#pragma omp parallel for reduction(+ : count) schedule(dynamic, 256)
  for (std::size_t u = 0; u < graph.size(); ++u) {
    for (const int v : graph.around(u)) {
      if (place(v) <= u) continue;
      for (const int w : graph.around(place(v)))
        count += w > v && std::ranges::binary_search(graph.around(u), w) ? 1 : 0;
    }
  }
  return count;
}

} // namespace irregular
