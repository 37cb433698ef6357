#include "gpu/geometry.hpp"

#include "floating_sum.hpp"
#include "tile_shape.hpp"

#include <algorithm>
#include <utility>

namespace espalier::detail::gpu {
namespace {

// The largest GPUs hold about a thousand thread blocks at once.
constexpr std::int64_t wanted_grid = 2048;
constexpr std::int64_t longest_sequential_sum = std::int64_t{1} << 14;
constexpr std::int64_t largest_grid = std::int64_t{1} << 30;
constexpr int scratch_for_full_occupancy = 28 << 10;
constexpr int cheap = 64;

/// As many as make one 128-bit access, but fewer where registers would run out or lanes would wait for each other.
int widest_lanes(const KernelTraits& traits) {
  if (traits.loops || traits.cost > 512) return 1;
  const bool is_plain = traits.cost <= 24 && !traits.scans && !traits.ordered && !traits.locks;
  return std::min(traits.widest_element == 0 ? 4 : 16 / traits.widest_element, is_plain               ? 16
                                                                               : traits.cost <= cheap ? 4
                                                                                                      : 2);
}

int lanes_for(const KernelTraits& traits, std::span<const std::int64_t> extents, const Space& space) {
  if (extents.empty() || ends_outer(traits)) return 1;
  const bool is_one_run = std::cmp_equal(std::popcount(traits.outer_axes) + 1, extents.size());
  int lanes = widest_lanes(traits);
  const auto is_too_wide = [&] {
    return (!is_one_run && extents.back() % lanes != 0) ||
           (traits.outer_axes != 0 && space.length < std::int64_t{warp_size} * lanes) ||
           (traits.scans && scratch_bytes(traits, lanes) > scratch_for_full_occupancy);
  };
  while (lanes > 1 && is_too_wide()) lanes /= 2;
  return lanes;
}

// A thread walks its own items of a column in order. With an odd number of vectors each, threads hit different banks.
void cut_scans(Geometry& geometry, const KernelTraits& traits) {
  Variant& variant = geometry.variant;
  variant.steps = 7;
  while (variant.steps > 1 && scratch_bytes(traits, variant.steps * variant.lanes) > scratch_for_full_occupancy)
    variant.steps -= 2;
  geometry.steps = variant.steps;
  if (traits.outer_axes != 0 && geometry.length <= geometry.steps * variant.lanes * warp_size) variant.team = warp_size;
}

void cut_along(Geometry& geometry, const KernelTraits& traits) {
  Variant& variant = geometry.variant;
  const bool rows_suffice = geometry.length <= 1024 || (geometry.rows >= 8 * wanted_grid && geometry.length <= 32768);
  if (traits.outer_axes != 0 && rows_suffice) variant.team = warp_size;
  const std::int64_t steps = divide_up(geometry.length, std::int64_t{variant.team} * variant.lanes);
  const std::int64_t share = divide_up(steps, divide_up(wanted_grid, std::max<std::int64_t>(geometry.rows, 1)));
  if (variant.team == warp_size) {
    geometry.steps = std::max<std::int64_t>(steps, 1);
  } else if (traits.folds || variant.private_outputs != 0) {
    // Each block ends by combining or merging, so few long ones are best.
    const std::int64_t fewest = variant.private_outputs != 0 ? 16 : traits.cost <= cheap ? 4 : 1;
    geometry.steps = std::clamp(share, fewest, longest_sequential_sum);
  } else {
    geometry.steps = std::clamp<std::int64_t>(share, 1, traits.cost <= cheap ? 4 : 1);
  }
  geometry.steps = std::max(geometry.steps, divide_up(steps, largest_grid));
}

void cut_across(Geometry& geometry, const KernelTraits& traits) {
  geometry.variant = {.strategy = Strategy::across, .team = 1};
  geometry.steps = std::max<std::int64_t>(geometry.length, 1);
  if (!traits.folds) return;
  const std::int64_t wanted = divide_up(wanted_grid * block_threads / 2, std::max<std::int64_t>(geometry.rows, 1));
  const std::int64_t blocks = std::min(wanted, longest_sequential_sum * 2);
  geometry.steps = std::clamp<std::int64_t>(divide_up(geometry.length, blocks), warp_size, longest_sequential_sum);
}

void cut_segments(Geometry& geometry) {
  const std::int64_t total = geometry.rows + geometry.length;
  geometry.steps =
      static_cast<std::int64_t>(std::bit_ceil(to_bits(std::max<std::int64_t>(total / (32 * wanted_grid), 512))));
  geometry.blocks = std::max<std::int64_t>(divide_up(total, geometry.steps), 1);
  geometry.grid = geometry.finish_grid = divide_up(geometry.blocks, block_threads / warp_size);
  geometry.variant = {.strategy = Strategy::segments,
                      .team = warp_size,
                      .finish_team = geometry.length >= geometry.steps ? warp_size : 0};
}

// An axis that a buffer can hold is not cut.
void cut_tiles(Geometry& geometry, const TileTraits& traits, std::span<const std::int64_t> extents) {
  geometry.variant.strategy = Strategy::stages;
  const std::vector<std::int64_t> tile = gpu_tile(traits).value();
  for (std::size_t axis = 0; axis < tile.size(); ++axis) {
    if (extents[axis] > tile[axis] + traits.widest(axis).width()) geometry.grid *= divide_up(extents[axis], tile[axis]);
  }
}

// Many rows fill the GPU with one wave. Otherwise thread blocks take many waves a launch, and follow each other.
void cut_sweep(Geometry& geometry, std::span<const std::int64_t> extents) {
  geometry.variant.strategy = Strategy::sweep;
  geometry.grid = divide_up(geometry.length / std::max<std::int64_t>(extents.back(), 1), block_threads);
  geometry.blocks = geometry.grid <= 64 ? 1 : 0;
  geometry.steps = geometry.grid <= 64 ? block_threads : 1;
}

bool goes_across(const KernelTraits& traits, const Space& space) {
  if (traits.rank == 0) return true;
  if (traits.outer_axes == 0) return false;
  // A scan down a column is one thread's work, so only many columns fill a GPU.
  return space.length < warp_size || (ends_outer(traits) && (traits.folds || space.rows >= 32768));
}

std::uint64_t private_outputs(const Space& space, std::span<const step::Output> outputs,
                              std::span<const std::int64_t> counts) {
  std::uint64_t chosen = 0;
  for (std::size_t k = 0; k < std::min<std::size_t>(outputs.size(), 64) && std::popcount(chosen) < 2; ++k) {
    const int cell_bytes = size_of(outputs[k].type) * (is_floating_sum(outputs[k]) ? 2 : 1);
    const bool fits = cell_bytes >= 4 && counts[k] <= private_copy_bytes / cell_bytes;
    if (outputs[k].merge && fits && space.length >= 8 * counts[k] + block_threads) chosen |= Bits{1} << k;
  }
  return chosen;
}

std::optional<std::int64_t> tiles_in(const KernelTraits& traits, std::span<const std::int64_t> extents) {
  if (traits.transposed_axis < 0) return std::nullopt;
  std::int64_t tiles = 1;
  for (int axis = 0; const std::int64_t extent : extents) {
    const bool is_tiled = axis == traits.transposed_axis || axis == traits.rank - 1;
    if (is_tiled && extent < tile_side / 2) return std::nullopt;
    tiles *= is_tiled ? divide_up(extent, tile_side) : extent;
    ++axis;
  }
  return tiles;
}

} // namespace

Geometry geometry_of(const KernelTraits& traits, std::span<const std::int64_t> extents,
                     std::span<const step::Output> outputs, std::span<const std::int64_t> counts) {
  Geometry geometry;
  static_cast<Space&>(geometry) = space_of(traits, extents);
  Variant& variant = geometry.variant;
  if (traits.form == Form::stages) {
    cut_tiles(geometry, traits.tiles, extents);
    geometry.blocks = geometry.grid;
    geometry.finish_grid = 1;
    variant.finish_team = traits.folds && geometry.blocks > 1 ? block_threads : 0;
    return geometry;
  }
  if (traits.form == Form::sweep) {
    cut_sweep(geometry, extents);
    return geometry;
  }
  if (traits.segmented) {
    cut_segments(geometry);
    return geometry;
  }
  if (const std::optional<std::int64_t> tiles = tiles_in(traits, extents)) {
    variant.strategy = Strategy::tiles;
    geometry.grid = *tiles;
    return geometry;
  }
  if (goes_across(traits, geometry)) {
    cut_across(geometry, traits);
  } else {
    variant.lanes = lanes_for(traits, extents, geometry);
    if (!traits.scans && traits.outer_axes == 0) variant.private_outputs = private_outputs(geometry, outputs, counts);
    (traits.scans ? cut_scans : cut_along)(geometry, traits);
  }
  geometry.blocks =
      std::max<std::int64_t>(divide_up(geometry.length, geometry.steps * variant.lanes * variant.team), 1);
  geometry.grid = divide_up(geometry.rows * geometry.blocks, block_threads / variant.team);
  variant.chained = traits.scans && geometry.blocks > 1;
  if (traits.folds && geometry.blocks > 1) {
    variant.finish_team = geometry.rows < 512 ? block_threads : geometry.blocks >= 16 ? warp_size : 1;
    geometry.finish_grid = divide_up(geometry.rows, block_threads / variant.finish_team);
  }
  return geometry;
}

} // namespace espalier::detail::gpu
