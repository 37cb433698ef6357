#include "cpu/geometry.hpp"

#include <algorithm>

namespace espalier::detail {
namespace {

constexpr std::int64_t wanted_tasks = 64;
constexpr std::int64_t shortest_block = 256;
constexpr std::int64_t longest_block = 8192; // A scan's block of 32-bit elements stays in the first-level cache.
constexpr std::int64_t most_blocks = std::int64_t{1} << 20;
constexpr std::int64_t longest_sequential_sum = std::int64_t{1} << 14;
constexpr std::int64_t widest_tile = 4096;
constexpr std::int64_t fewest_turned = 1024;
constexpr std::int64_t few_rows = most_interleaved_rows + 1;

std::int64_t power_of_two(std::int64_t at_least) {
  return static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(at_least)));
}

void cut_along(Geometry& geometry, const KernelTraits& traits, std::int64_t total) {
  const std::int64_t shortest = traits.folds || traits.scans ? shortest_block : 64;
  geometry.block =
      std::clamp(power_of_two(total / wanted_tasks), shortest, traits.scans ? longest_block : 4 * longest_block);
  geometry.block = std::max(geometry.block, power_of_two(geometry.length / most_blocks));
  geometry.tile = std::clamp<std::int64_t>(geometry.block / std::max<std::int64_t>(geometry.length, 1), 1, widest_tile);
}

void cut_across(Geometry& geometry, const KernelTraits& traits) {
  geometry.block = std::max<std::int64_t>(geometry.length, 1);
  if (!traits.scans) {
    const std::int64_t blocks = divide_up(wanted_tasks / 2, std::max<std::int64_t>(geometry.rows / widest_tile, 1));
    geometry.block = std::clamp(divide_up(geometry.length, blocks), shortest_block, longest_sequential_sum);
  }
  const std::int64_t blocks = std::max<std::int64_t>(divide_up(geometry.length, geometry.block), 1);
  const std::int64_t tiles = divide_up(wanted_tasks / 4, blocks);
  geometry.tile = std::clamp<std::int64_t>(power_of_two(geometry.rows / tiles), 64, widest_tile);
}

bool goes_by_squares(const KernelTraits& traits, std::span<const std::int64_t> extents, std::int64_t total) {
  return traits.turned_loads > 0 && !traits.is_shared && total >= fewest_turned &&
         std::min(extents[to_bits(traits.transposed_axis)], extents.back()) >= traits.turned_lanes;
}

void cut_into_squares(Geometry& geometry, const KernelTraits& traits, std::span<const std::int64_t> extents) {
  const std::int64_t lines = extents[to_bits(traits.transposed_axis)];
  const std::int64_t total = geometry.length;
  geometry.variant.strategy = Strategy::squares;
  geometry.length =
      total / lines / extents.back() * divide_up(lines, square::lines) * divide_up(extents.back(), square::columns);
  geometry.area = divide_up(total, geometry.length);
  geometry.block = std::max(divide_up(longest_block, geometry.area), geometry.length / most_blocks);
  geometry.blocks = divide_up(geometry.length, geometry.block);
}

} // namespace

Geometry geometry_of(const KernelTraits& traits, std::span<const std::int64_t> extents) {
  Geometry geometry;
  static_cast<Space&>(geometry) = space_of(traits, extents);
  if (traits.segmented) {
    geometry.block =
        std::clamp(power_of_two((geometry.rows + geometry.length) / wanted_tasks), shortest_block, 4 * longest_block);
    geometry.block = std::max(geometry.block, power_of_two(geometry.length / most_blocks));
    geometry.blocks = std::max<std::int64_t>(divide_up(geometry.rows + geometry.length, geometry.block), 1);
    geometry.tile = std::max<std::int64_t>(geometry.rows, 1);
    return geometry;
  }
  if (traits.form == Form::sequence) {
    geometry.tile = std::clamp<std::int64_t>(geometry.rows / (4 * wanted_tasks), 1, widest_tile);
    return geometry;
  }
  const std::int64_t total = geometry.rows * geometry.length;
  if (goes_by_squares(traits, extents, total)) {
    cut_into_squares(geometry, traits, extents);
    return geometry;
  }
  if (traits.outer_axes != 0) {
    const bool across = geometry.length < short_row || (ends_outer(traits) && extents.back() >= few_rows);
    geometry.variant.strategy = across ? Strategy::across : Strategy::along;
    // Each number of columns takes a compilation of its own, which only a large array repays.
    if (extents.size() == 2 && ends_outer(traits) && traits.folds && !traits.ordered && extents.back() < few_rows &&
        total >= wanted_tasks * longest_block)
      geometry.variant = {.strategy = Strategy::interleaved, .last_extent = static_cast<int>(extents.back())};
  }
  if (geometry.variant.strategy == Strategy::across) {
    cut_across(geometry, traits);
  } else {
    cut_along(geometry, traits, total);
  }
  if (geometry.variant.strategy == Strategy::interleaved) geometry.tile = geometry.rows;
  geometry.blocks = std::max<std::int64_t>(divide_up(geometry.length, geometry.block), 1);
  return geometry;
}

} // namespace espalier::detail
