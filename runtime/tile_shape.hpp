// Chooses the size of the tiles of a tiled pipeline. It never changes a result.
#pragma once

#include "grid_traits.hpp"

#include <optional>
#include <span>

namespace espalier::detail {

/// Fills in a tile that is small enough for a core's cache, and makes enough tiles for the threads.
void choose_cpu_tile(std::span<std::int64_t> tile, const TileTraits& traits, std::span<const std::int64_t> extents,
                     int threads);

/// The largest tile whose buffers fit in a thread block's shared memory, if there is one.
std::optional<std::vector<std::int64_t>> gpu_tile(const TileTraits& traits);
/// The part of a buffer that is not margin.
double useful_share(const TileTraits& traits, std::span<const std::int64_t> tile);

} // namespace espalier::detail
