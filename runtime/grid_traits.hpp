// What the runtime must know about the kernels that work on grids: tiled pipelines and wavefronts.
#pragma once

#include <espalier/detail/scalar.hpp>

#include <optional>
#include <vector>

namespace espalier::detail {

/// How far something reaches on one axis, toward lower indices and toward higher ones.
struct Margin {
  std::int64_t before = 0, after = 0;
  [[nodiscard]] std::int64_t width() const { return before + after; }
  bool operator==(const Margin&) const = default;
};
using Margins = std::vector<Margin>;

/// Rows up to this length are too short for vectors of their own, so a specialized stencil lets its lanes span several.
inline constexpr std::int64_t longest_short_row = 32;

/// An array that passes from one step of a tiled loop to the next.
struct TiledState {
  std::size_t old_buffer = 0, new_buffer = 0;
  /// A later stage of a step reads the new values, so even the last step leaves them in a tile's buffer first.
  bool is_reread = false;
  /// Set if the field is history: a stage only copies another field's old buffer into this one's new buffer. Between
  /// two steps of a tile, the two buffers can trade places instead.
  std::optional<std::size_t> copying_stage = std::nullopt;
  std::size_t copied_buffer = 0;
};

/// A tiled pipeline has stages, which are maps over one grid. They run one after the other on each tile, and in a loop
/// they do so for several steps. Each stage also computes the margin around the tile that later stages read, so tiles
/// overlap and never wait for each other (overlapped tiling).
///
/// What one stage hands to another lies in a buffer that covers the tile and its widest margin. On a cyclic axis, a
/// margin goes on at the other end of the grid.
///
/// A loop's kernel takes the number of steps as its first scalar, and its state as its first inputs and its outputs.
/// Otherwise the last stage stores the outputs, and may have folds whose order cannot matter.
struct TileTraits {
  std::vector<Margins> stages; ///< The margins that each stage computes in the last step.
  Margins growth;              ///< How much wider the margins are in each earlier step.
  int depth = 1;               ///< The most steps of a loop that one launch takes.
  std::uint64_t cyclic_axes = 0;
  std::vector<Type> buffers;
  std::vector<TiledState> state;
  int other_bytes = 0;                   ///< The bytes per point of the arrays that are only read.
  std::vector<std::int64_t> tile;        ///< The extents of a tile on the last axes, if the options fix them.
  std::vector<std::int64_t> tile_on_gpu; ///< Empty unless the program may run there.

  [[nodiscard]] bool is_cyclic(std::size_t axis) const { return ((cyclic_axes >> axis) & 1U) != 0; }
  [[nodiscard]] int buffer_bytes() const;
  /// The margin that a buffer covers beyond the tile.
  [[nodiscard]] Margin widest(std::size_t axis) const;
  /// The extent that `tile` fixes on this axis, or 0.
  [[nodiscard]] std::int64_t fixed_extent(std::size_t axis) const;
  /// Whether a CPU's tiles surely take all of a last axis this long, so that their rows follow each other in memory.
  [[nodiscard]] bool has_whole_rows(std::int64_t extent) const {
    return growth.size() > 1 && tile.empty() && extent <= longest_short_row;
  }
};

/// The layout of the words that tell a stage where to work. The kernel's program has a variable for each word before
/// `begin`. On the CPU, the words are at `frame::scratch`, and the task's one row is the number of the stage.
struct TileWords {
  std::size_t rank = 0, buffers = 0;

  static constexpr std::size_t step = 0;
  [[nodiscard]] std::size_t address(std::size_t buffer) const { return 1 + (buffer * (2 + (2 * rank))); }
  [[nodiscard]] std::size_t streams(std::size_t buffer) const { return address(buffer) + 1; }
  /// The index of the buffer's first element. Beyond the end of a cyclic axis, it is moved by the extent.
  [[nodiscard]] std::size_t origin(std::size_t buffer, std::size_t axis) const { return address(buffer) + 2 + axis; }
  [[nodiscard]] std::size_t stride(std::size_t buffer, std::size_t axis) const { return origin(buffer, rank + axis); }
  [[nodiscard]] std::size_t begin(std::size_t axis) const { return address(buffers) + axis; }
  [[nodiscard]] std::size_t end(std::size_t axis) const { return begin(rank + axis); }
  [[nodiscard]] std::size_t size() const { return end(rank); }
};

/// The layout of the first scalars of a wavefront kernel.
///
/// A point's wave is its last index, plus each other index times that axis's skew. Of two points of which one reads the
/// other, the one that comes first in row-major order has the lower wave.
///
/// On the CPU, a task's rows are neighboring rows of the grid, and its inner positions are waves, which count from the
/// start of its first row.
struct SweepWords {
  std::size_t rank = 0;

  static constexpr std::size_t runs = 0; ///< 0 if the sweep must not start.
  static constexpr std::size_t skew(std::size_t axis) { return 1 + axis; }
  /// The farthest that a read of another index of axis 0 reaches along axis 1.
  [[nodiscard]] std::size_t lead() const { return rank; }
};

} // namespace espalier::detail
