#include "reach.hpp"

#include <espalier/tree_statements.hpp>

namespace espalier::tree {
namespace {

/// Runs a breadth-first search from each start, and finds at most `room` pairs in all. Gives their starts, their
/// vertices and their number. Each search's first pair is its start with itself.
std::tuple<Nodes, Nodes, Index> search_within(const Index& room, const Lists& edges, const Nodes& starts,
                                              const Nodes& barriers) {
  Table<std::int32_t> met_by(edges.first.size(), -1); // By vertex: the last start that met it.
  Table<std::int32_t> start(room + 1, 0);
  Table<std::int32_t> found(room + 1, 0); // This also serves as the queue.
  Local<std::int64_t> count;
  for_range(0, as_nodes(starts.size()), [&](const Node& k) {
    const auto meet = [&](const Node& vertex) {
      const Exp<bool> is_new = (met_by[vertex] != starts[k]) & (vertex != barriers[k]) & (count < room);
      met_by.set(vertex, starts[k]);
      start.set(count, starts[k]);
      found.set(count, vertex);
      count = count + cast<std::int64_t>(is_new);
    };
    Local<std::int64_t> next = count;
    meet(starts[k]);
    repeat_while([&] { return next < count; },
                 [&] {
                   const Node vertex = found[next];
                   for_range(edges.first[vertex], edges.first[vertex + 1],
                             [&](const Node& edge) { meet(edges.items[edge]); });
                   next = next + 1;
                 });
  });
  return {start.contents(), found.contents(), count.now()};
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
    const auto [start, found, count] = search_within(room, edges, starts, barriers);
    return Attempt{start, found, count, room};
  };
  const auto [start, found, count, room] = while_loop(Attempt{}, is_full, retry);
  const auto pairs = zip(take(start, count), take(found, count));
  const auto [from, to] = unzip(filter(pairs, [](const auto& pair) { return get<0>(pair) != get<1>(pair); }));
  return {from, to};
}

} // namespace espalier::tree
