#include "ranks/ranges.hpp"

#include "kernel_space.hpp"

#include <numeric>

namespace espalier::detail::ranks {

Ranges united(Ranges ranges) {
  std::ranges::sort(ranges, {}, &Range::begin);
  Ranges result;
  for (const Range range : ranges) {
    if (range.empty()) continue;
    if (result.empty() || result.back().end < range.begin) result.push_back(range);
    result.back().end = std::max(result.back().end, range.end);
  }
  return result;
}

Ranges without(const Ranges& ranges, Range hole) {
  if (hole.empty()) return ranges;
  Ranges rest;
  for (const Range range : ranges)
    rest.insert(rest.end(),
                {{range.begin, std::min(range.end, hole.begin)}, {std::max(range.begin, hole.end), range.end}});
  return united(std::move(rest));
}

std::int64_t size_of(const Ranges& ranges) {
  std::int64_t size = 0;
  for (const Range range : ranges) size += range.size();
  return size;
}

Cuts Cuts::even(std::int64_t total, int ranks) {
  std::vector<std::int64_t> places;
  for (std::int64_t rank = 0; rank <= ranks; ++rank)
    places.push_back((total / ranks * rank) + std::min(rank, total % ranks));
  return Cuts(std::move(places));
}

Cuts Cuts::from_sizes(const std::vector<std::int64_t>& sizes) {
  std::vector<std::int64_t> places(sizes.size() + 1);
  std::partial_sum(sizes.begin(), sizes.end(), places.begin() + 1);
  return Cuts(std::move(places));
}

Cuts Cuts::times(std::int64_t factor) const {
  Cuts scaled = *this;
  for (std::int64_t& place : scaled.places_) place *= factor;
  return scaled;
}

Cuts Cuts::from(std::int64_t offset) const {
  Cuts rest = *this;
  for (std::int64_t& place : rest.places_) place = std::max<std::int64_t>(place - offset, 0);
  return rest;
}

Cuts Cuts::in_rows(std::int64_t count, std::int64_t length) const {
  if (length == 0) return even(count, ranks());
  Cuts rows = *this;
  for (std::int64_t& place : rows.places_) place = std::min(divide_up(place, length), count);
  rows.places_.back() = count;
  return rows;
}

} // namespace espalier::detail::ranks
