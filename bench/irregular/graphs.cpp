// Breadth-first search and a maximal independent set, from PBBS; PageRank; and a count of triangles.
#include "graphs.hpp"

#include "against_twin.hpp"

namespace irregular {
namespace {

Vector<Vector<int>> lists_of(const Graph& graph) {
  return es::from_offsets(es::borrow(graph.neighbors), es::borrow(graph.offsets));
}

Vector<int> breadth_first(const Graph& graph) {
  const auto lists = lists_of(graph);
  const auto start = std::tuple{es::update(es::fill(lists.size(), -1), 0, 0), es::use({0}), Exp<int>(1)};
  return std::get<0>(es::while_loop(
      start, [](auto state) { return std::get<1>(state).size() > 0; },
      [&](auto state) {
        auto [distances, frontier, level] = state;
        const auto is_new = [&](auto v) { return std::get<0>(state)[v] < 0; };
        const auto next = es::unique(es::filter(es::concat(es::gather(lists, frontier)), is_new));
        return std::tuple{es::scatter(distances, next, level), next, level + 1};
      }));
}

Vector<double> page_rank(const Graph& graph) {
  const auto lists = lists_of(graph);
  const auto n = es::cast<double>(lists.size());
  const auto degrees = es::cast<double>(es::max(es::lengths(lists), 1));
  return es::iterate(page_rank_steps, es::fill(lists.size(), 1 / n), [&](auto ranks) {
    const auto shares = ranks / degrees;
    return es::map(lists, [&](auto around) { return 0.15 / n + 0.85 * es::sum(es::gather(shares, around)); });
  });
}

Vector<std::uint8_t> independent_set(const Graph& graph) {
  using State = Exp<std::uint8_t>;
  const auto lists = lists_of(graph);
  return es::while_loop(
      es::fill(lists.size(), std::uint8_t{0}), [](auto states) { return es::any(states == 0); },
      [&](auto states) {
        return es::imap(lists, [&](const Index& v, auto around) {
          const auto earlier = es::gather(states, es::filter(around, [&](auto u) { return u < v; }));
          return es::cond(
              states[v] != 0, states[v],
              es::cond(es::any(earlier == 1), State(2), es::cond(es::all(earlier == 2), State(1), State(0))));
        });
      });
}

Index triangles(const Graph& graph) {
  const auto lists = lists_of(graph);
  const auto above = [&](const Index& v) { return es::filter(lists[v], [&](auto w) { return w > v; }); };
  return es::sum(es::imap(lists, [&](const Index& u, auto around) {
    const auto is_around = [&](auto w) { return es::gather_or(around, es::lower_bound(around, w), -1) == w; };
    return es::sum(es::map(above(u), [&](auto v) { return es::count(es::map(above(v), is_around)); }));
  }));
}

bool are_close_ranks(const es::Tensor<double, 1>& found, const std::vector<double>& wanted) {
  return std::ranges::equal(found, wanted, [](double a, double b) { return std::abs(a - b) < 1e-12 * b; });
}

} // namespace

Problems graph_problems(std::size_t shrink) {
  const auto sparse = [=] { return random_graph((1U << 20U) / shrink, (5U << 20U) / shrink); };
  const auto denser = [=] { return random_graph(20'000 / shrink, 600'000 / shrink); };
  const auto grid = [=] { return grid_graph(1500, 1500 / static_cast<int>(shrink)); };
  return {{against_twin("breadth-first search, random graph", sparse, breadth_first, breadth_first_twin),
           against_twin("breadth-first search, grid", grid, breadth_first, breadth_first_twin),
           against_twin("PageRank", sparse, page_rank, page_rank_twin, are_close_ranks)},
          {against_twin("maximal independent set", sparse, independent_set, independent_set_twin),
           against_twin("triangles", denser, triangles, triangles_twin)}};
}

} // namespace irregular
