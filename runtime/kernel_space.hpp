// Measures a kernel's iteration space, which each back end then cuts up in its own way.
#pragma once

#include "kernel_interface.hpp"

#include <span>

namespace espalier::detail {

struct Space {
  std::int64_t rows = 1;
  std::int64_t length = 1; ///< Inner positions per row.
};

/// Raises `ShapeError` if the space has more positions than `int64_t` can count.
Space space_of(const KernelTraits& traits, std::span<const std::int64_t> extents);

/// The range of a launch that covers the whole space.
LaunchRange whole_range(const KernelTraits& traits, std::span<const std::int64_t> extents);

/// The rows and the inner positions that a launch with this range covers.
Box box_of(const KernelTraits& traits, std::span<const std::int64_t> extents, const LaunchRange& range);

constexpr std::int64_t divide_up(std::int64_t a, std::int64_t b) { return (a / b) + (a % b != 0 ? 1 : 0); }

} // namespace espalier::detail
