// How a launch on the CPU is cut into blocks. Everything here follows from the extents and never from the number of
// threads, which is why results have the same bits on any number of them.
#pragma once

#include "kernel_space.hpp"

namespace espalier::detail {

/// Rows below this length go across the lanes, in one block.
inline constexpr std::int64_t short_row = 32;

struct Geometry : Space {
  Variant variant;
  std::int64_t block = 1;                ///< Inner positions per block.
  std::int64_t blocks = 1;               ///< Blocks per row; at least one.
  std::int64_t tile = 1;                 ///< Rows per task.
  std::int64_t area = 1;                 ///< Elements per inner position, on average.
  std::int64_t first_row = 0, first = 0; ///< Where a share of a launch begins.
};

Geometry geometry_of(const KernelTraits& traits, std::span<const std::int64_t> extents);

} // namespace espalier::detail
