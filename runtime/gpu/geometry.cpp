#include "gpu/geometry.hpp"

#include "contraction_shape.hpp"
#include "floating_sum.hpp"

#include <algorithm>
#include <utility>

namespace espalier::detail::gpu {
namespace {

// The largest GPUs hold about a thousand thread blocks at once.
constexpr std::int64_t wanted_grid = 2048;
constexpr std::int64_t longest_sequential_sum = std::int64_t{1} << 14;
constexpr std::int64_t largest_grid = std::int64_t{1} << 30;
constexpr int scratch_for_full_occupancy = 31 << 10;
constexpr int cheap = 64;
/// So many columns fill a GPU if each is one thread's work, and so few fill a sector of memory.
constexpr std::int64_t columns_that_fill = 32768, columns_in_a_sector = 8;

/// The lanes that make one 128-bit access, or fewer where registers would run out or lanes would wait for each other.
int widest_lanes(const KernelTraits& traits) {
  if (traits.loops || traits.cost > 512) return 1;
  const auto& fused = traits.as<form::Fused>();
  const bool is_plain = traits.cost <= 24 && !fused.scans && !fused.folds.ordered && !fused.locks;
  const int most = is_plain ? 16 : traits.cost <= cheap ? 4 : 2;
  return std::min(fused.widest_element == 0 ? 4 : 16 / fused.widest_element, most);
}

int lanes_for(const KernelTraits& traits, std::span<const std::int64_t> extents, const Space& space) {
  if (extents.empty() || ends_outer(traits)) return 1;
  const bool is_one_run = std::cmp_equal(std::popcount(traits.outer_axes) + 1, extents.size());
  int lanes = widest_lanes(traits);
  const auto is_too_wide = [&] {
    return (!is_one_run && extents.back() % lanes != 0) ||
           (traits.outer_axes != 0 && space.length < std::int64_t{warp_size} * lanes) ||
           (traits.scans() && scratch_bytes(traits.scans(), lanes) > scratch_for_full_occupancy);
  };
  while (lanes > 1 && is_too_wide()) lanes /= 2;
  return lanes;
}

/// Sets the blocks and the grids once the steps are known, for teams of `team` threads with `lanes` lanes each. Gives
/// the size of the team that finishes a row.
int count_blocks(Geometry& geometry, const KernelTraits& traits, int team, int lanes) {
  geometry.blocks = std::max<std::int64_t>(divide_up(geometry.length, geometry.steps * lanes * team), 1);
  geometry.grid = divide_up(geometry.rows * geometry.blocks, block_threads / team);
  if (!(traits.folds() || (traits.scans() && team == 1)) || geometry.blocks == 1) return 0;
  const int finish_team = geometry.rows < 512 ? block_threads : geometry.blocks >= 16 ? warp_size : 1;
  geometry.finish_grid = divide_up(geometry.rows, block_threads / finish_team);
  return finish_team;
}

// A thread walks its own items of a scratch column in order. With an odd number of vectors each, the threads of a warp
// use different banks of shared memory.
void choose_scan_steps(Geometry& geometry, Along& along, const KernelTraits& traits) {
  along.steps = 7;
  while (along.steps > 1 && scratch_bytes(traits.scans(), along.steps * along.lanes) > scratch_for_full_occupancy)
    along.steps -= 2;
  geometry.steps = along.steps;
  if (traits.outer_axes != 0 && geometry.length <= geometry.steps * along.lanes * warp_size) along.team = warp_size;
}

void choose_steps(Geometry& geometry, Along& along, const KernelTraits& traits) {
  const bool rows_suffice = geometry.length <= 1024 || (geometry.rows >= 8 * wanted_grid && geometry.length <= 32768);
  if (traits.outer_axes != 0 && rows_suffice) along.team = warp_size;
  const std::int64_t steps = divide_up(geometry.length, std::int64_t{along.team} * along.lanes);
  const std::int64_t share = divide_up(steps, divide_up(wanted_grid, std::max<std::int64_t>(geometry.rows, 1)));
  if (along.team == warp_size) {
    geometry.steps = std::max<std::int64_t>(steps, 1);
  } else if (traits.folds() || along.private_outputs != 0) {
    // Each block ends by combining totals or merging private copies, so a few long blocks are best.
    const std::int64_t fewest = along.private_outputs != 0 ? 16 : traits.cost <= cheap ? 4 : 1;
    geometry.steps = std::clamp(share, fewest, longest_sequential_sum);
  } else {
    geometry.steps = std::clamp<std::int64_t>(share, 1, traits.cost <= cheap ? 4 : 1);
  }
  geometry.steps = std::max(geometry.steps, divide_up(steps, largest_grid));
}

Along cut_along(Geometry& geometry, const KernelTraits& traits, Along along) {
  (traits.scans() ? choose_scan_steps : choose_steps)(geometry, along, traits);
  along.finish_team = count_blocks(geometry, traits, along.team, along.lanes);
  along.chained = traits.scans() && geometry.blocks > 1;
  return along;
}

/// Whether the elements of a scan down columns may be computed twice.
bool may_scan_twice(const KernelTraits& traits) {
  return traits.scans() && !traits.folds() && ends_outer(traits) && !traits.as<form::Fused>().recurs && !traits.loops &&
         !traits.allocates && traits.line_words == 0;
}

Across cut_across(Geometry& geometry, const KernelTraits& traits) {
  geometry.steps = std::max<std::int64_t>(geometry.length, 1);
  if ((traits.folds() && !traits.as<form::Fused>().recurs) ||
      (may_scan_twice(traits) && geometry.rows < columns_that_fill)) {
    const std::int64_t wanted = divide_up(wanted_grid * block_threads / 2, std::max<std::int64_t>(geometry.rows, 1));
    const std::int64_t blocks = std::min(wanted, longest_sequential_sum * 2);
    geometry.steps = std::clamp<std::int64_t>(divide_up(geometry.length, blocks), warp_size, longest_sequential_sum);
  }
  return {.finish_team = count_blocks(geometry, traits, 1, 1)};
}

bool is_light(const ContractionTraits& contraction) {
  return contraction.element_bytes * contraction.totals <= 4 &&
         contraction.row_operands + contraction.column_operands <= 2;
}

// A larger square halves the loads for each product, but only 32-bit totals leave the registers for it. Where the tiles
// are too few to fill the GPU, several thread blocks share the summed axes of each.
Contraction cut_contraction(Geometry& geometry, const KernelTraits& traits, const ContractionShape& shape) {
  constexpr std::int64_t enough_tiles = 256;
  constexpr std::int64_t shortest_share = 512;

  const auto tiles = [&](const Contraction& schedule) {
    return shape.batch.size() * divide_up(shape.rows.size(), schedule.tile_side()) *
           divide_up(shape.columns.size(), schedule.tile_side());
  };
  Contraction schedule{.side = 8};
  if (!is_light(traits.contraction().value()) || tiles(schedule) < enough_tiles ||
      std::min(shape.rows.size(), shape.columns.size()) < schedule.tile_side())
    schedule.side = 4;
  const std::int64_t shares = divide_up(enough_tiles, tiles(schedule));
  geometry.steps = std::clamp(divide_up(geometry.length, shares), shortest_share, longest_sequential_sum);
  schedule.finish_team = count_blocks(geometry, traits, 1, 1);
  geometry.grid = tiles(schedule) * geometry.blocks;
  return schedule;
}

/// A tile that is mostly padding would leave most of its threads idle.
std::optional<ContractionShape> tiled_shape(const KernelTraits& traits, std::span<const std::int64_t> extents) {
  constexpr std::int64_t shortest_side = 8;
  const std::optional<ContractionShape> shape = contraction_shape(traits, extents, whole_range(traits, extents));
  return shape && std::min(shape->rows.size(), shape->columns.size()) >= shortest_side ? shape : std::nullopt;
}

SegmentedFold cut_merge_path(Geometry& geometry) {
  const std::int64_t total = geometry.rows + geometry.length;
  geometry.steps =
      static_cast<std::int64_t>(std::bit_ceil(to_bits(std::max<std::int64_t>(total / (32 * wanted_grid), 512))));
  geometry.blocks = std::max<std::int64_t>(divide_up(total, geometry.steps), 1);
  geometry.grid = geometry.finish_grid = divide_up(geometry.blocks, block_threads / warp_size);
  return {.finish_team = geometry.length >= geometry.steps ? warp_size : 0};
}

// An axis that fits in a buffer is not cut.
TiledPipeline cut_pipeline(Geometry& geometry, const form::TiledPipeline& pipeline,
                           std::span<const std::int64_t> extents) {
  const std::vector<std::int64_t>& tile = pipeline.tiles.tile_on_gpu;
  for (std::size_t axis = 0; axis < tile.size(); ++axis) {
    if (extents[axis] > tile[axis] + pipeline.tiles.widest(axis).width())
      geometry.grid *= divide_up(extents[axis], tile[axis]);
  }
  geometry.blocks = geometry.grid;
  geometry.finish_grid = 1;
  return {.finish_team = pipeline.folds && geometry.blocks > 1 ? block_threads : 0};
}

// With many rows, one wave fills the GPU. With few, a launch runs many waves, and the thread blocks form a pipeline.
Wavefront cut_wavefront(Geometry& geometry, std::span<const std::int64_t> extents) {
  geometry.grid = divide_up(geometry.length / std::max<std::int64_t>(extents.back(), 1), block_threads);
  geometry.blocks = geometry.grid <= 64 ? 1 : 0;
  geometry.steps = geometry.grid <= 64 ? block_threads : 1;
  return {};
}

// The rows of a warp wait for each other wherever they part ways, and share one cache. So as long as the GPU has
// threads to spare, most of each warp stays idle.
KernelLoop spread_rows(Geometry& geometry) {
  const std::int64_t spare = (wanted_grid * block_threads / 4) / std::max<std::int64_t>(geometry.rows, 1);
  geometry.blocks = from_bits<std::int64_t>(std::bit_floor(to_bits(std::clamp<std::int64_t>(spare, 1, warp_size))));
  geometry.grid = divide_up(geometry.rows * geometry.blocks, block_threads);
  return {};
}

bool goes_across(const KernelTraits& traits, const Space& space) {
  if (traits.rank == 0 || traits.as<form::Fused>().recurs) return true;
  if (traits.outer_axes == 0) return false;
  const std::int64_t fewest_columns = traits.folds()           ? 0
                                      : may_scan_twice(traits) ? columns_in_a_sector
                                                               : columns_that_fill;
  return space.length < warp_size || (ends_outer(traits) && space.rows >= fewest_columns);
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

/// Empty if the kernel has nothing to transpose, or if a tile would be less than half full on one side.
std::optional<std::int64_t> count_transpose_tiles(const form::Fused& fused, std::span<const std::int64_t> extents) {
  if (!fused.transposed) return std::nullopt;
  std::int64_t tiles = 1;
  for (std::size_t axis = 0; axis < extents.size(); ++axis) {
    const bool is_tiled = axis == to_bits(fused.transposed->axis) || axis + 1 == extents.size();
    if (is_tiled && extents[axis] < tile_side / 2) return std::nullopt;
    tiles *= is_tiled ? divide_up(extents[axis], tile_side) : extents[axis];
  }
  return tiles;
}

/// Each result of `count_blocks`.
std::vector<int> possible_finish_teams(const KernelTraits& traits) {
  if (!traits.folds()) return {0};
  return traits.outer_axes == 0 ? std::vector{0, block_threads} : std::vector{0, 1, warp_size, block_threads};
}

/// Each result of `private_outputs`.
std::vector<std::uint64_t> possible_private_outputs(const KernelTraits& traits, std::span<const step::Output> outputs) {
  std::vector<std::uint64_t> sets{0};
  for (std::size_t k = 0; k < std::min<std::size_t>(outputs.size(), 64) && !traits.scans() && traits.outer_axes == 0;
       ++k) {
    if (private_outputs({.length = block_threads}, outputs.subspan(k, 1), std::array{std::int64_t{0}}) == 0) continue;
    for (const std::uint64_t others : std::vector(sets)) {
      if (std::popcount(others) < 2) sets.push_back(others | (Bits{1} << k));
    }
  }
  return sets;
}

void add_along(std::vector<Schedule>& all, const KernelTraits& traits, Along along) {
  Geometry geometry;
  if (traits.scans()) choose_scan_steps(geometry, along, traits);
  along.team = warp_size;
  if (traits.outer_axes != 0) all.emplace_back(along);
  along.team = block_threads;
  for (const int team : possible_finish_teams(traits)) {
    along.finish_team = team;
    for (const bool has_blocks : {false, true}) {
      along.chained = traits.scans() && has_blocks;
      if (traits.folds() ? has_blocks == (team != 0) : has_blocks == along.chained) all.emplace_back(along);
    }
  }
}

void add_each_along(std::vector<Schedule>& all, const KernelTraits& traits, std::span<const step::Output> outputs) {
  const std::vector<std::int64_t> large(to_bits(traits.rank), 1 << 20);
  const int widest = lanes_for(traits, large, {.length = large.back()});
  const int fewest = traits.rank == 1 && traits.outer_axes == 0 ? widest : 1;
  for (int lanes = widest; lanes >= fewest; lanes /= 2) {
    for (const std::uint64_t set : possible_private_outputs(traits, outputs)) {
      add_along(all, traits, {.lanes = lanes, .private_outputs = set});
      if (lanes > 1) add_along(all, traits, {.lanes = lanes, .aligned = false, .private_outputs = set});
    }
  }
}

} // namespace

std::vector<Schedule> possible_schedules(const KernelTraits& traits, std::span<const step::Output> outputs) {
  std::vector<Schedule> all;
  if (std::ranges::any_of(outputs, is_floating_sum)) all.emplace_back(AddRoundingErrors{});
  if (traits.is<form::Wavefront>()) all.emplace_back(Wavefront{});
  if (traits.is<form::KernelLoop>()) all.emplace_back(KernelLoop{});
  if (traits.is<form::SegmentedFold>()) all.insert(all.end(), {SegmentedFold{0}, SegmentedFold{warp_size}});
  if (traits.is<form::TiledPipeline>()) all.emplace_back(TiledPipeline{0});
  if (traits.is<form::TiledPipeline>() && traits.folds()) all.emplace_back(TiledPipeline{block_threads});
  const auto* fused = traits.find<form::Fused>();
  if (fused == nullptr) return all;
  if (fused->transposed) all.emplace_back(Transpose{});
  const bool is_only_across = traits.rank == 0 || fused->recurs;
  for (const int team : possible_finish_teams(traits)) {
    if (fused->contraction) all.emplace_back(Contraction{.side = 4, .finish_team = team});
    if (fused->contraction && is_light(*fused->contraction))
      all.emplace_back(Contraction{.side = 8, .finish_team = team});
    if (is_only_across ? team == 0 : traits.outer_axes != 0) all.emplace_back(Across{.finish_team = team});
  }
  if (may_scan_twice(traits)) all.insert(all.end(), {Across{1}, Across{warp_size}, Across{block_threads}});
  if (!is_only_across) add_each_along(all, traits, outputs);
  return all;
}

Geometry geometry_of(const KernelTraits& traits, std::span<const std::int64_t> extents,
                     std::span<const step::Output> outputs, std::span<const std::int64_t> counts) {
  Geometry geometry;
  static_cast<Space&>(geometry) = space_of(traits, extents);
  if (const auto* pipeline = traits.find<form::TiledPipeline>()) {
    geometry.schedule = cut_pipeline(geometry, *pipeline, extents);
  } else if (traits.is<form::Wavefront>()) {
    geometry.schedule = cut_wavefront(geometry, extents);
  } else if (traits.is<form::SegmentedFold>()) {
    geometry.schedule = cut_merge_path(geometry);
  } else if (traits.is<form::KernelLoop>()) {
    geometry.schedule = spread_rows(geometry);
  } else if (const std::optional<ContractionShape> shape = tiled_shape(traits, extents)) {
    geometry.schedule = cut_contraction(geometry, traits, *shape);
  } else if (const std::optional<std::int64_t> tiles = count_transpose_tiles(traits.as<form::Fused>(), extents)) {
    geometry.schedule = Transpose{};
    geometry.grid = *tiles;
  } else if (goes_across(traits, geometry)) {
    geometry.schedule = cut_across(geometry, traits);
  } else {
    Along along{.lanes = lanes_for(traits, extents, geometry)};
    if (!traits.scans() && traits.outer_axes == 0) along.private_outputs = private_outputs(geometry, outputs, counts);
    geometry.schedule = cut_along(geometry, traits, along);
  }
  return geometry;
}

} // namespace espalier::detail::gpu
