#include "tile_shape.hpp"

#include "kernel_space.hpp"

#include <unistd.h>

#include <algorithm>
#include <numeric>

namespace espalier::detail {
namespace {

using TileExtents = std::vector<std::int64_t>;

// Starting a row takes about as long as computing this many bytes of it, mostly because the hardware prefetcher must
// start again.
constexpr double bytes_per_row_start = 1024;
constexpr std::int64_t fewest_points_per_thread = 1 << 14;
constexpr int tiles_per_thread = 4;
constexpr double most_spill = 2, least_costly_margin = 0.1;
constexpr double first_level_bytes = 28 << 10;
// The buffers may take this much of the 48 KiB of shared memory that any GPU gives a thread block.
constexpr double shared_bytes = 44 << 10;
constexpr double most_points_per_thread_block = 8192;
constexpr std::int64_t shortest_row_on_gpu = 16, longest_row_on_gpu = 256;

/// The cache that a tile may fill: most of the second level. Where that is under 1 MiB, spilling to the third level
/// costs less than small tiles would, above all with the wide margins of a loop.
double cache_bytes(bool is_loop) {
  constexpr long mebibyte = 1L << 20;
  static const long second_level = sysconf(_SC_LEVEL2_CACHE_SIZE);
  const long least = is_loop && second_level > 0 && second_level < mebibyte ? 3 * mebibyte : mebibyte;
  return 0.8 * static_cast<double>(std::max(least, std::min(second_level, 2 * mebibyte)));
}

double covered(const TileTraits& traits, std::span<const std::int64_t> tile,
               std::span<const std::int64_t> extents = {}) {
  double points = 1;
  for (std::size_t axis = 0; axis < tile.size(); ++axis) {
    const std::int64_t length = tile[axis] + traits.widest(axis).width();
    points *= static_cast<double>(extents.empty() ? length : std::min(length, extents[axis]));
  }
  return points;
}

/// The work that margins and the starts of rows add on one axis, as a share of the useful work.
double waste(const TileTraits& traits, std::span<const std::int64_t> tile, std::size_t axis, double row_start) {
  const double margin = static_cast<double>(traits.widest(axis).width()) / 2;
  return (margin + (axis + 1 == tile.size() ? row_start : 0)) / static_cast<double>(tile[axis]);
}

bool fits_thread_block(const TileTraits& traits, const TileExtents& tile) {
  return covered(traits, tile) <= std::min(shared_bytes / traits.buffer_bytes(), most_points_per_thread_block);
}

/// Keeps lengthening the one of `axes` that wastes most, by an eighth at a time, until none has room left.
TileExtents grown(const TileTraits& traits, TileExtents tile, std::vector<std::size_t> axes) {
  while (!axes.empty()) {
    const auto worst =
        std::ranges::max_element(axes, {}, [&](std::size_t axis) { return waste(traits, tile, axis, 0); });
    TileExtents longer = tile;
    longer[*worst] += divide_up(tile[*worst], 8);
    if (fits_thread_block(traits, longer)) {
      tile = longer;
    } else {
      axes.erase(worst);
    }
  }
  return tile;
}

} // namespace

int TileTraits::buffer_bytes() const {
  int bytes = 0;
  for (const Type type : buffers) bytes += size_of(type);
  return bytes;
}

Margin TileTraits::widest(std::size_t axis) const {
  Margin most = growth[axis];
  for (const Margins& stage : stages)
    most = {.before = std::max(most.before, stage[axis].before), .after = std::max(most.after, stage[axis].after)};
  return {.before = most.before + ((depth - 1) * growth[axis].before),
          .after = most.after + ((depth - 1) * growth[axis].after)};
}

std::int64_t TileTraits::fixed_extent(std::size_t axis) const {
  const std::size_t from_end = growth.size() - axis;
  return from_end <= tile.size() ? tile[tile.size() - from_end] : 0;
}

// Starts with the whole grid, and keeps halving the axis on which that wastes least.
void choose_cpu_tile(std::span<std::int64_t> tile, const TileTraits& traits, std::span<const std::int64_t> extents,
                     int threads) {
  std::ranges::copy(extents, tile.begin());
  std::int64_t points = 1;
  for (std::size_t axis = 0; axis < tile.size(); ++axis) {
    if (const std::int64_t fixed = traits.fixed_extent(axis)) tile[axis] = std::min(tile[axis], fixed);
    tile[axis] = std::max<std::int64_t>(tile[axis], 1);
    points *= extents[axis];
  }
  // A margin that would meet itself around a cyclic axis makes the tile take all of that axis.
  const auto overlaps_itself = [&](std::size_t axis, std::int64_t length) {
    return traits.is_cyclic(axis) && length + traits.widest(axis).width() > extents[axis];
  };
  const std::int64_t wanted_tiles =
      threads == 1 ? 1
                   : std::min<std::int64_t>(points / divide_up(fewest_points_per_thread, traits.depth),
                                            std::int64_t{tiles_per_thread} * threads);
  const double bytes = traits.buffer_bytes() + (traits.state.empty() ? 0 : traits.other_bytes);
  const double row_start = bytes_per_row_start / size_of(traits.buffers[0]);
  // The margins of a vector are so narrow that its tiles can afford to fit the first-level cache.
  const double room = tile.size() == 1 ? first_level_bytes : cache_bytes(!traits.state.empty());
  for (std::int64_t tiles = 1; tiles < wanted_tiles || covered(traits, tile, extents) * bytes > room; tiles *= 2) {
    std::optional<std::size_t> best;
    for (std::size_t axis = 0; axis < tile.size(); ++axis) {
      const std::int64_t half = divide_up(tile[axis], 2);
      if (traits.fixed_extent(axis) != 0 || half == tile[axis] || half < traits.widest(axis).width() ||
          overlaps_itself(axis, half) || (axis + 1 == tile.size() && traits.has_whole_rows(extents[axis])))
        continue;
      if (!best || waste(traits, tile, axis, row_start) < waste(traits, tile, *best, row_start)) best = axis;
    }
    if (!best) break;
    // A loop's margins are wide. Once each thread has a tile, it is better for that to spill to the next cache.
    const bool spills_little = covered(traits, tile, extents) * bytes <= most_spill * room;
    if (tiles >= threads && tiles % threads == 0 && tile.size() > 1 && spills_little &&
        waste(traits, tile, *best, 0) > least_costly_margin)
      break;
    tile[*best] = divide_up(tile[*best], 2);
  }
  for (std::size_t axis = 0; axis < tile.size(); ++axis) {
    if (overlaps_itself(axis, tile[axis])) tile[axis] = std::max<std::int64_t>(extents[axis], 1);
  }
}

// A warp takes neighbors on the last axis, so a buffer's rows are a power of two long, or as long as memory allows.
std::optional<TileExtents> gpu_tile(const TileTraits& traits) {
  TileExtents smallest(traits.growth.size(), 1);
  if (!fits_thread_block(traits, smallest)) return std::nullopt;
  std::vector<std::size_t> free_axes;
  for (std::size_t axis = 0; axis < smallest.size(); ++axis) {
    smallest[axis] = std::clamp<std::int64_t>(traits.fixed_extent(axis), 1, INT32_MAX);
    if (traits.fixed_extent(axis) != 0 && fits_thread_block(traits, smallest)) continue;
    smallest[axis] = 1;
    free_axes.push_back(axis);
  }
  const std::size_t last = smallest.size() - 1;
  if (free_axes.size() < 2 || free_axes.back() != last) return grown(traits, smallest, free_axes);
  free_axes.pop_back();
  std::optional<TileExtents> best;
  for (std::int64_t row = longest_row_on_gpu; row >= shortest_row_on_gpu; row /= 2) {
    TileExtents tile = smallest;
    tile[last] = row - traits.widest(last).width();
    if (tile[last] < 1 || !fits_thread_block(traits, tile)) continue;
    tile = grown(traits, tile, free_axes);
    if (!best || useful_share(traits, tile) > useful_share(traits, *best)) best = tile;
  }
  free_axes.push_back(last);
  return best ? *best : grown(traits, smallest, free_axes);
}

double useful_share(const TileTraits& traits, std::span<const std::int64_t> tile) {
  return std::accumulate(tile.begin(), tile.end(), 1.0, std::multiplies{}) / covered(traits, tile);
}

} // namespace espalier::detail
