// The totals say where each cell goes: its first child comes right after it, and its next sibling after all of its
// descendants. So a walk over the positions from left to right finds each of them filled in, and needs no stack. One
// sequential walk skips every list that lies within one chunk of the positions. The chunks then run side by side.
#include "listing.hpp"

namespace espalier::tree {
namespace {

constexpr std::int64_t listed_chunk = 4096;

/// Fills in the first child and the next sibling of the cell at `position`, if they are before the last position.
void place_neighbors(const Cells& cells, Listing& listing, const Index& position) {
  const Node cell = detail::trusted_element(listing.cell, position);
  const Node depth = detail::trusted_element(listing.depth, position);
  const auto place = [&](const Node& neighbor, const Index& target, const Node& level) {
    // A write to the spare position at the end takes less time than a branch.
    const Index spare = listing.cell.size() - 1;
    const Index chosen = cond(neighbor == no_cell, spare, min(target, spare));
    listing.cell = detail::trusted_update(listing.cell, chosen, neighbor);
    listing.depth = detail::trusted_update(listing.depth, chosen, level);
  };
  place(cells.first(cell), position + 1, depth + 1);
  place(cells.next(cell), position + 1 + cells.total(cells.first(cell)), depth);
}

Listing starts_of_chunks(const Cells& cells, const Nodes& roots, const Index& size) {
  const Nodes places = exclusive_scan(gather(cells.totals, roots), 0, std::plus{});
  Listing listing{.cell = scatter(fill(size + 1, no_cell), places, roots), .depth = fill(size + 1, 0)};
  Index position = 0;
  repeat_while(
      {listing.cell, listing.depth, position}, [&] { return position < size; },
      [&] {
        const Index end = position + cells.total(detail::trusted_element(listing.cell, position));
        place_neighbors(cells, listing, position);
        position = cond((position ^ (end - 1)) < listed_chunk, end, position + 1);
      });
  return listing;
}

} // namespace

Listing list_in_preorder(const Cells& cells, const Nodes& roots, const Index& size) {
  const Listing starts = starts_of_chunks(cells, roots, size);
  const auto [cell, depth] = generate((size + listed_chunk - 1) / listed_chunk, [&](const Index& chunk) {
    const auto part = [&](const Nodes& all) {
      return slice(all, chunk * listed_chunk, ((chunk + 1) * listed_chunk) + 1);
    };
    Listing listing{.cell = part(starts.cell), .depth = part(starts.depth)};
    const Index length = listing.cell.size() - 1;
    Index position = 0;
    repeat_while(
        {listing.cell, listing.depth, position}, [&] { return position < length; },
        [&] {
          place_neighbors(cells, listing, position);
          position = position + 1;
        });
    return std::tuple{take(listing.cell, length), take(listing.depth, length)};
  });
  return {.cell = concat(cell), .depth = concat(depth)};
}

} // namespace espalier::tree
