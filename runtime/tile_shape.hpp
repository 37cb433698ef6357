// The size of the tiles of a kernel with stages. It never changes a result.
#pragma once

#include "grid_traits.hpp"

#include <optional>
#include <span>

namespace espalier::detail {

/// Small enough for a core's cache, and numerous enough for the threads.
void choose_cpu_tile(std::span<std::int64_t> tile, const TileTraits& traits, std::span<const std::int64_t> extents,
                     int threads);

/// The largest whose buffers fit a thread block's shared memory, if any does.
std::optional<std::vector<std::int64_t>> gpu_tile(const TileTraits& traits);

} // namespace espalier::detail
