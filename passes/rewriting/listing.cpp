// The totals say where each cell goes: its first child comes right after it, and its next sibling after all of its
// descendants. So a walk over the positions from left to right finds each of them filled in, and needs no stack. A list
// of finished subtrees is in pre-order already, so the walk skips it, and it is copied as one run afterwards.
#include "listing.hpp"

namespace espalier::tree {

Rewritten list_in_preorder(const Cells& cells, const Finished& finished, const Nodes& roots, const Nodes& starts,
                           const Index& size) {
  Scratch<std::int32_t> cell_at(scatter(fill(size + 1, no_cell), starts, roots));
  Scratch<std::int32_t> depth_at(fill(size + 1, 0));
  const auto length_of = [&](const Node& cell) { return cond(cell < 0, at(finished.totals, max(~cell, 0)), 1); };
  Local<std::int32_t> position;
  repeat_while([&] { return position < cell_at.size(); },
               [&] {
                 const Node cell = cell_at[position];
                 const Node depth = depth_at[position];
                 const auto place = [&](const Node& neighbor, const Node& target, const Node& level) {
                   const Node chosen = cond(neighbor == no_cell, -1, target);
                   cell_at.set(chosen, neighbor);
                   depth_at.set(chosen, level);
                 };
                 when(
                     cell > 0,
                     [&] {
                       const Node first = cells.firsts.inside(cell);
                       const Node size_here = cells.totals.inside(cell) - cells.total(cells.nexts.inside(cell));
                       place(first, position + 1, depth + 1);
                       place(cells.nexts.inside(cell), position + size_here, depth);
                       position = position + cond(first < 0, max(size_here, 1), 1);
                     },
                     [&] { position = position + length_of(cell); });
               });

  using Run = Exp<std::tuple<std::int32_t, std::int32_t>>;
  const Nodes placed = cell_at.contents();
  const auto runs = materialize(compact(zip(placed, depth_at.contents()), placed != no_cell));
  const auto [depth, label, value, source] = unzip(expand(
      runs, [&](const Run& run) { return length_of(get<0>(run)); },
      [&](const Run& run, const Index& k) {
        const Node first = max(~get<0>(run), 0);
        const Index own = first + k;
        const auto choose = [&](const auto& column, const auto& table) {
          return cond(get<0>(run) < 0, detail::trusted_element(column, own), table.inside(max(get<0>(run), 0)));
        };
        return std::tuple{get<1>(run) + detail::trusted_element(finished.depths, own) - at(finished.depths, first),
                          choose(finished.labels, cells.labels), choose(finished.values, cells.values),
                          choose(finished.sources, cells.sources)};
      }));
  return {depth, label, value, source};
}

} // namespace espalier::tree
