#include "reach.hpp"

namespace espalier::tree {
namespace {

/// The state of the searches. It has, in order: the last start that met each vertex; the starts and the vertices of the
/// pairs found so far, which also serve as the queue; the number of those pairs; and the counter of the innermost loop.
using Search = std::tuple<Nodes, Nodes, Nodes, Index, Index>;

Search counting_from(Search search, const Index& counter) {
  std::get<4>(search) = counter;
  return search;
}

/// Runs `step` for each value of the counter from `first` on, while the counter is below `end(search)`.
template <class End, class Step> Search for_each(const Search& search, const Index& first, End end, Step step) {
  const auto goes_on = [&](const Search& now) { return std::get<4>(now) < end(now); };
  const auto next = [&](const Search& now) { return counting_from(step(now, std::get<4>(now)), std::get<4>(now) + 1); };
  return while_loop(counting_from(search, first), goes_on, next);
}

/// Runs a breadth-first search from each start, and finds at most `room` pairs in all. Each search's first pair is its
/// start with itself.
Search search_within(const Index& room, const Lists& edges, const Nodes& starts, const Nodes& barriers) {
  const auto from_start = [&](const Search& before, const Index& k) {
    const auto meet = [&](const Search& search, const Node& vertex) {
      const auto& [met_by, start, found, count, counter] = search;
      const auto is_new = (met_by[vertex] != starts[k]) & (vertex != barriers[k]) & (count < room);
      return Search{update(met_by, vertex, starts[k]), update(start, count, starts[k]), update(found, count, vertex),
                    count + cast<std::int64_t>(is_new), counter};
    };
    const auto leave = [&](const Search& search, const Index& place) {
      const Node vertex = std::get<2>(search)[place];
      return for_each(
          search, edges.first[vertex], [&](const Search&) { return edges.first[vertex + 1]; },
          [&](const Search& now, const Index& edge) { return meet(now, edges.items[edge]); });
    };
    return for_each(
        meet(before, starts[k]), std::get<3>(before), [](const Search& now) { return std::get<3>(now); }, leave);
  };
  const Search fresh{fill(edges.first.size(), -1), fill(room + 1, 0), fill(room + 1, 0), 0, 0};
  return for_each(fresh, 0, [&](const Search&) { return starts.size(); }, from_start);
}

} // namespace

Lists Lists::from_pairs(const Nodes& keys, const Nodes& values, const Index& count) {
  return {.first = exclusive_scan(scatter(fill(count + 1, 0), keys, 1, std::plus{}), 0, std::plus{}),
          .items = gather(values, grade(keys))};
}

// The number of pairs is not known beforehand, so a search that fills its room is repeated with more.
Reached reach(const Lists& edges, const Nodes& starts, const Nodes& barriers) {
  using Attempt = std::tuple<Nodes, Nodes, Index, Index>; // The pairs, their count, and the room.
  const auto is_full = [](const Attempt& attempt) { return std::get<2>(attempt) == std::get<3>(attempt); };
  const auto retry = [&](const Attempt& attempt) {
    const Index room = max(4 * std::get<3>(attempt), starts.size() + edges.items.size() + 1);
    const auto [met_by, start, found, count, counter] = search_within(room, edges, starts, barriers);
    return Attempt{start, found, count, room};
  };
  const auto [start, found, count, room] = while_loop(Attempt{}, is_full, retry);
  const auto pairs = zip(take(start, count), take(found, count));
  const auto [from, to] = unzip(filter(pairs, [](const auto& pair) { return get<0>(pair) != get<1>(pair); }));
  return {from, to};
}

} // namespace espalier::tree
