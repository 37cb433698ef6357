// What the runtime must know about a kernel in order to launch it: its form, and the facts that all forms have.
#pragma once

#include "grid_traits.hpp"

#include <optional>
#include <variant>

namespace espalier::detail {

/// Describes all the folds of a kernel together. It converts to false if there are none.
struct Folds {
  int columns = 0;      ///< Partial results take a column for each field of a fold, and one for its "not empty" flag.
  bool ordered = false; ///< Some fold is not commutative.
  bool fails_after_pass = false; ///< An operator can fail, or the work that follows the folds can.

  /// Set if the kernel is one fold of everything, and a block whose first column is this settles its result.
  std::optional<bool> deciding_value = std::nullopt;

  explicit operator bool() const { return columns > 0; }
};

/// Describes all the scans and filters of a kernel together. It converts to false if there are none. Each block of such
/// a kernel leaves its own results in scratch memory, and finishes them when it has the prefix of the blocks before it.
struct Scans {
  int columns = 0;         ///< Of partial results, counted as for `Folds`.
  int scratch_columns = 0; ///< One for each field, and one for each value that the second pass does not compute again.
  int scratch_bytes = 0;   ///< What one position takes in all scratch columns on a GPU.

  explicit operator bool() const { return scratch_columns > 0; }
};

/// Loads that are contiguous along another axis than the last, and so are best read a tile at a time and transposed.
struct TransposedLoads {
  int axis = 0;
  int count = 0;
  int lanes = 0; ///< The largest `transpose_tile::lanes` among their types.
  /// The kernel cannot fail, and may visit a position twice. A CPU needs that, because its vectors overlap at the
  /// edges.
  bool may_overlap = false;
};

/// Describes a fold that can run as a product of matrices. jit/ir/contraction.hpp defines the terms.
struct ContractionTraits {
  /// A register tile's sides divide these on any processor.
  static constexpr std::int64_t row_unit = 12, column_unit = 32;

  std::uint64_t row_axes = 0, column_axes = 0; ///< One bit per axis.
  int row_operands = 0, column_operands = 0;   ///< How many values each side packs for a position.
  int totals = 1;                              ///< The fields of the fold.
  int element_bytes = 1;                       ///< The size of the largest of all those.
  bool is_masked = false;                      ///< Some tiles may have little or nothing to do.
  bool has_costly_operands = false;            ///< Computing them again for each product would be slow.
};

/// Flipping these bits of a key puts keys of this type in unsigned order.
constexpr Bits bias_of(Type key) { return is_signed(key) ? Bits{1} << (width_of(key) - 1) : 0; }

namespace form {

// These forms are compiled from the user's code.

/// Any number of maps, folds, scans, filters and scatters that share one pass over the space.
struct Fused {
  Folds folds = {};
  Scans scans = {};
  std::optional<TransposedLoads> transposed = std::nullopt;
  std::optional<ContractionTraits> contraction = std::nullopt;
  bool recurs = false; ///< Its folds or scans are recurrences, so each row must be walked in order by one lane.
  bool reads_destination = false; ///< A scatter reads the array that it updates, which is then also an input.
  bool locks = false;     ///< Some scatter updates several fields that depend on each other, and so needs a lock.
  bool retries = false;   ///< Some scatter has no atomic instruction on a GPU, and so needs a compare-and-swap loop.
  int widest_element = 0; ///< The size of the largest element that is loaded or stored contiguously.
};

/// Folds over ragged rows. The two extents are the number of rows and the number of all their elements. Blocks cut the
/// sum of the two (a merge path), so that one huge row and a million empty ones both balance.
struct SegmentedFold {
  Folds folds = {};
};

/// Sequential work inside the kernel: one loop, or the nested work of each row.
struct KernelLoop {};

/// Stencils that run one after the other on each tile (overlapped tiling). The last stage may also fold.
struct TiledPipeline {
  TileTraits tiles = {};
  Folds folds = {};
};

/// A sweep that updates a grid in place, with the independent points of each wave in parallel. See `SweepWords`.
struct Wavefront {};

// These are library kernels. They hold none of the user's code, and each back end has its own algorithm for them.

struct Sort {
  Type type = Type::u32;
  int payload_bytes = 0;  ///< The size of the value that moves with each key, or 0 if there is none.
  bool positions = false; ///< That value is the key's original position, and not an input.
  bool per_row = false;   ///< Each ragged row is sorted separately.

  [[nodiscard]] constexpr Bits bias() const { return bias_of(type); }
};

/// Finds for each key the position of the nearest smaller value.
struct Nearest {
  Type type = Type::u32;
  int payload_bytes = 0; ///< The size of each position in the result.
  bool from_right = false, or_equal = false;

  [[nodiscard]] constexpr Bits bias() const { return bias_of(type); }
};

/// Gives each distinct key a code, counting from 0 in the order of their first appearance.
struct DictionaryEncode {
  Type type = Type::u32;
};

// These are exchanges, which only move elements between ranks.

/// Takes positions and an array. Gives the element at each position, or any value for one outside the array.
struct RemoteGather {};
/// Takes positions, values and a destination. Sends each position and its values to the rank that owns the position.
struct RemoteScatter {};
/// Takes a matrix of subarrays, and as scalars its rows, its columns and the size of a subarray. Gives the transpose.
struct RemoteTranspose {};

} // namespace form

using Form =
    std::variant<form::Fused, form::SegmentedFold, form::KernelLoop, form::TiledPipeline, form::Wavefront, form::Sort,
                 form::Nearest, form::DictionaryEncode, form::RemoteGather, form::RemoteScatter, form::RemoteTranspose>;

struct KernelTraits {
  Form form;
  int rank = 0;
  std::uint64_t outer_axes = 0; ///< One bit per axis.
  std::int64_t cost = 1;        ///< A rough count of the instructions for one position.
  bool loops = false;           ///< It holds a kernel loop, whose steps `cost` cannot count.
  bool allocates = false;       ///< It runs nested work one element at a time, with arrays in scratch memory.
  bool math = false;            ///< It calls the math library.
  int line_words = 0;    ///< The words of a printed line (a site's number, then its details), or 0 if it prints none.
  int failure_words = 0; ///< The most words that a failure records, or 0 if it cannot fail.

  template <class... Forms> [[nodiscard]] bool is() const { return (std::holds_alternative<Forms>(form) || ...); }
  template <class One> [[nodiscard]] const One& as() const { return std::get<One>(form); }
  /// Null if the kernel has another form.
  template <class One> [[nodiscard]] const One* find() const { return std::get_if<One>(&form); }

  [[nodiscard]] Folds folds() const {
    if (const auto* fused = find<form::Fused>()) return fused->folds;
    if (const auto* segmented = find<form::SegmentedFold>()) return segmented->folds;
    return is<form::TiledPipeline>() ? as<form::TiledPipeline>().folds : Folds{};
  }
  [[nodiscard]] Scans scans() const { return is<form::Fused>() ? as<form::Fused>().scans : Scans{}; }
  [[nodiscard]] std::optional<ContractionTraits> contraction() const {
    return is<form::Fused>() ? as<form::Fused>().contraction : std::nullopt;
  }
  /// A kernel that scans has each column twice, because a scan keeps a long floating sum in two parts.
  [[nodiscard]] int partial_columns() const { return (folds().columns + scans().columns) * (scans() ? 2 : 1); }
};

inline bool is_exchange(const KernelTraits& traits) {
  return traits.is<form::RemoteGather, form::RemoteScatter, form::RemoteTranspose>();
}

/// Whether the kernel is a library kernel or an exchange, and so holds none of the user's code.
inline bool is_library_kernel(const KernelTraits& traits) {
  return traits.is<form::Sort, form::Nearest, form::DictionaryEncode>() || is_exchange(traits);
}

inline bool sorts_each_row(const KernelTraits& traits) {
  return traits.is<form::Sort>() && traits.as<form::Sort>().per_row;
}

/// Whether the kernel is a tiled pipeline that runs several steps of a loop on each tile.
inline bool is_tiled_loop(const KernelTraits& traits) {
  return traits.is<form::TiledPipeline>() && !traits.as<form::TiledPipeline>().tiles.state.empty();
}

inline bool is_outer_axis(const KernelTraits& traits, std::size_t axis) {
  return ((traits.outer_axes >> axis) & 1U) != 0;
}

/// Whether the first axis is an outer one, so that cutting it leaves each row whole.
inline bool begins_outer(const KernelTraits& traits) { return is_outer_axis(traits, 0); }

/// Whether the last axis is an outer one, so that neighbors in memory belong to different rows.
inline bool ends_outer(const KernelTraits& traits) {
  return traits.rank > 0 && is_outer_axis(traits, to_bits(traits.rank - 1));
}

} // namespace espalier::detail
