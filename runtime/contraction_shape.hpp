// Sees the launch of a contraction as a batch of matrix products, on any target.
#pragma once

#include "kernel_space.hpp"

namespace espalier::detail {

/// Each range counts the row-major positions of one group of axes.
struct ContractionShape {
  Range batch, rows, columns, summed;

  [[nodiscard]] std::int64_t totals() const { return batch.size() * rows.size() * columns.size(); }
};

/// The shape of a launch that should run as a contraction. It is empty if the kernel is none, or if its matrices are
/// too small or too thin to repay packing them.
std::optional<ContractionShape> contraction_shape(const KernelTraits& traits, std::span<const std::int64_t> extents,
                                                  const LaunchRange& range);

} // namespace espalier::detail
