// Labels each vertex of a graph with the lowest one that it is connected to.
#include <espalier/espalier.hpp>

#include <iostream>
#include <random>

namespace es = espalier;

namespace {

using Vertices = es::Vector<int>;
using Graph = std::vector<std::vector<int>>;

/// In each step, a vertex offers the lowest label among its neighbors to the vertex that its own label names (hooking),
/// and then takes the label of its label (pointer jumping).
Vertices components(const es::Vector<Vertices>& neighbors) {
  const auto step = [&](const auto& state) {
    const Vertices labels = std::get<0>(state);
    const auto lowest = es::zip_with(neighbors, labels, [&](const Vertices& around, auto own) {
      return es::fold(es::gather(labels, around), own, es::min);
    });
    const auto hooked = es::scatter(lowest, labels, lowest, es::min);
    const auto next = es::gather(hooked, hooked);
    return std::tuple{next, es::any(next != labels)};
  };
  const auto has_changed = [](const auto& state) { return std::get<1>(state); };
  return std::get<0>(
      es::while_loop(std::tuple{es::iota<int>(neighbors.size()), es::Exp<bool>(true)}, has_changed, step));
}

std::vector<int> by_search(const Graph& graph) {
  std::vector<int> labels(graph.size(), -1);
  for (std::size_t first = 0; first < graph.size(); ++first) {
    for (std::vector<std::size_t> pending{first}; !pending.empty();) {
      const std::size_t vertex = pending.back();
      pending.pop_back();
      if (labels[vertex] >= 0) continue;
      labels[vertex] = static_cast<int>(first);
      pending.insert(pending.end(), graph[vertex].begin(), graph[vertex].end());
    }
  }
  return labels;
}

} // namespace

int main() {
  Graph graph(20000);
  std::seed_seq seed{1};
  std::mt19937 random(seed);
  for (int edge = 0; edge < 12000; ++edge) {
    const std::size_t a = random() % graph.size();
    const std::size_t b = random() % graph.size();
    graph[a].push_back(static_cast<int>(b));
    graph[b].push_back(static_cast<int>(a));
  }
  const auto labels = es::run(components(es::use(graph)));
  std::cout << es::run(es::unique(es::use(labels)).size()) << " components\n";
  std::cout << (labels.to_vector() == by_search(graph) ? "agrees with plain C++\n" : "differs from plain C++\n");
}
