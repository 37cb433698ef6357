// The ways to compile a kernel for the CPU. Each launch picks one from its extents: see geometry.hpp.
#pragma once

#include <espalier/detail/scalar.hpp>

#include <array>
#include <compare>
#include <variant>

namespace espalier::detail::cpu {

// A fused kernel has five skeletons, which differ in what the lanes of a vector hold.

/// The lanes hold neighbors on the last inner axis.
struct Along {
  auto operator<=>(const Along&) const = default;
};

/// The lanes hold neighboring rows.
struct Across {
  static constexpr int longest_unparked = 8, narrow_lanes = 4;

  bool is_short = false;  ///< A row has at most `longest_unparked` positions, so its total can stay in a register.
  bool is_narrow = false; ///< The last outer axis would fill no more than `narrow_lanes`, so it gets only those.
  auto operator<=>(const Across&) const = default;
};

/// The lanes span the last axes, which are short outer axes, and the last inner axis. So a commutative fold down a few
/// columns reads memory in order, and each lane always belongs to the same column.
struct ColumnFolds {
  /// The lanes that every processor has for this skeleton: a 256-bit vector, or two of 128 bits, of 32-bit elements.
  /// The choice of a skeleton must not depend on the processor, so wider vectors do not admit more columns.
  static constexpr int fewest_lanes = 8;

  /// The extents of the outer axes that the lanes span, from the last axis backward, and then zeros.
  std::array<std::uint8_t, std::bit_width(unsigned{fewest_lanes}) - 1> extents = {};

  /// How many rows those axes make.
  [[nodiscard]] int columns() const {
    int product = 1;
    for (const int extent : extents) product *= extent == 0 ? 1 : extent;
    return product;
  }
  auto operator<=>(const ColumnFolds&) const = default;
};

/// The lanes hold neighbors on the last axis, and the loads that run across it are transposed in registers. An inner
/// position of a task stands for a whole `transpose_tile`.
struct Transpose {
  auto operator<=>(const Transpose&) const = default;
};

/// The lanes hold neighboring columns of a tile of totals, which stays in registers. See contraction_words.hpp.
struct Contraction {
  bool leaves_partials = false; ///< Several tasks share the summed axes of each tile.
  auto operator<=>(const Contraction&) const = default;
};

// Each of the other compiled forms has one skeleton, of the same name.

struct SegmentedFold {
  auto operator<=>(const SegmentedFold&) const = default;
};
struct KernelLoop {
  auto operator<=>(const KernelLoop&) const = default;
};
struct TiledPipeline {
  auto operator<=>(const TiledPipeline&) const = default;
};
struct Wavefront {
  auto operator<=>(const Wavefront&) const = default;
};

using Skeleton = std::variant<Along, Across, ColumnFolds, Transpose, Contraction, SegmentedFold, KernelLoop,
                              TiledPipeline, Wavefront>;

struct Schedule {
  Skeleton skeleton;
  /// The code serves any range of the first axis, and inputs of which only the part that the range needs is in memory.
  /// Otherwise it is specialized for launches that cover the whole space.
  bool is_partial = false;

  auto operator<=>(const Schedule&) const = default;
};

namespace transpose_tile {
inline constexpr std::int64_t lines = 64, columns = 128; ///< Its sides along the transposed axis and along the last.
/// This many vectors of this many lanes are transposed at a time.
constexpr int lanes(Type type) { return size_of(type) < 4 ? 16 / size_of(type) : 4; }
/// At the end of an axis, such a group of vectors overlaps the one before it, and so may begin before its tile.
inline constexpr std::int64_t margin = 16;
inline constexpr std::int64_t scratch_elements = (lines + margin) * (columns + margin);
} // namespace transpose_tile

} // namespace espalier::detail::cpu
