// The contract between the runtime and compiled kernels.
//
// A kernel's space has outer axes, whose positions are its rows, and inner axes, along which it folds and scans. Both
// are numbered in row-major order, and one call covers a box of rows and inner positions.
//
// A segmented kernel folds rows of any lengths. Its extents are the rows and all their elements, and its blocks cut the
// sum of the two, so that one huge row and a million empty ones both balance.
#pragma once

#include "grid_traits.hpp"

#include <compare>

namespace espalier::detail {

/// A kernel's arguments are one array of words: these, then its scalars, then the address of each input, then for
/// each output its address and a flag. The flag asks for streaming stores, or in a scatter for atomic ones; on a GPU,
/// it is the output's size.
namespace frame {
inline constexpr int worker = 0;          ///< Handed back to the callbacks below.
inline constexpr int scratch = 1;         ///< The address of this thread's columns.
inline constexpr int scratch_stride = 2;  ///< Bytes from one such column to the next.
inline constexpr int partials = 3;        ///< The address of the columns of partial results.
inline constexpr int partials_stride = 4; ///< Bytes from one such column to the next.
inline constexpr int partials_origin = 5; ///< Added to a row to give its position in such a column.
inline constexpr int block_stride = 6;    ///< Positions from a row's partial result to that of its next block.
inline constexpr int blocks = 7;          ///< Blocks per row.
inline constexpr int locks = 8;           ///< The address of `lock_count` bytes, for scatters of tuples.
inline constexpr int lines = 9;           ///< The address of a count of printed lines, which their words follow.
inline constexpr int first_position = 10; ///< The inner position at which the launch begins.
inline constexpr int wide_sums = 11;      ///< A bit for each output that is a table of sums at twice their precision.
inline constexpr int roundings = 12;      ///< The address of a `RoundingSink`, or 0 if scatters need none.
inline constexpr int first_argument = 13;

// A segmented kernel has two partial results for each block: of the row that it ends, and of the one that it leaves.
inline constexpr int block_number = partials_origin;
inline constexpr int block_length = block_stride;
} // namespace frame

/// One launch keeps this many printed lines, and only counts the rest.
inline constexpr std::int64_t most_lines = 1 << 16;
inline constexpr int lock_count = 1 << 14;
/// A kernel may touch this many elements beyond the end of a scratch column.
inline constexpr int scratch_padding = 128;

/// Adding so many floating numbers one after another loses about as much as a long fold does, of any size.
inline constexpr std::int64_t longest_plain_sum = 1024;
inline constexpr int most_wide_sums = 64;

/// Takes the rounding errors of a scatter's floating sums, each as the bits of a `double`.
struct RoundingSink {
  void (*report)(RoundingSink* sink, Bits output, Bits position, Bits error);
};

using KernelFunction = void (*)(Bits* frame, std::int64_t row_begin, std::int64_t row_end, std::int64_t begin,
                                std::int64_t end);

enum class Strategy : std::uint8_t {
  along,       ///< Lanes hold neighbors on the last inner axis.
  across,      ///< Lanes hold neighboring rows.
  interleaved, ///< Lanes hold all of a few rows, which are the last axis, at several inner positions.
  squares,     ///< An inner position is a whole rectangle of the transposed axis and the last.
};

inline constexpr int most_interleaved_rows = 8;

namespace square {
inline constexpr std::int64_t lines = 64, columns = 128; ///< Along the transposed axis, and along the last.
/// So many vectors of so many lanes are turned at a time.
constexpr int lanes(Type type) { return size_of(type) < 4 ? 16 / size_of(type) : 4; }
/// At the end of an axis, such a group may begin before its rectangle.
inline constexpr std::int64_t margin = 16;
inline constexpr std::int64_t scratch_elements = (lines + margin) * (columns + margin);
} // namespace square

/// One of the ways to compile a kernel. Extents alone choose it.
struct Variant {
  Strategy strategy = Strategy::along;
  int last_extent = 0; ///< Of an interleaved kernel.
  auto operator<=>(const Variant&) const = default;
};

/// A count of positions that has overflowed stops here.
inline constexpr std::int64_t too_many_positions = std::int64_t{1} << 61;

enum class Form : std::uint8_t {
  members,  ///< Maps, folds, scans, filters and scatters, side by side.
  sequence, ///< One loop, or one for each row.
  stages,   ///< Maps that follow each other on each tile. See `TileTraits`.
  sweep,    ///< Updates in place, by wavefronts. See `SweepWords`.
  // Routines, which each back end has its own way to run.
  sort,
  nearest,
  classify,
  // Routines that move elements between ranks.
  fetch, ///< Of positions and an array. Gives the element at each, or any value outside the array.
  route, ///< Of positions, values and a destination. Brings the first two to the ranks that have those positions.
  turn,  ///< Of an array, as rows and columns of cells, which its scalars count. Gives the transpose.
};

/// What a routine works on.
struct KeyTraits {
  Type type = Type::u32;
  int payload_bytes = 0;  ///< Or those of each position that `nearest` finds.
  bool positions = false; ///< The payload is no input, but where each key was.
  bool per_row = false;
  bool from_right = false, or_equal = false;

  /// Flipping these bits puts the keys in unsigned order.
  [[nodiscard]] constexpr Bits bias() const { return is_signed(type) ? Bits{1} << (width_of(type) - 1) : 0; }
};

/// What the runtime must know to divide a kernel's work.
struct KernelTraits {
  Form form = Form::members;
  KeyTraits keys;
  TileTraits tiles;
  bool segmented = false;
  bool is_shared = false; ///< Ranks may share it. See split.hpp.
  int rank = 0;
  std::uint64_t outer_axes = 0; ///< One bit per axis.
  bool folds = false;
  bool scans = false;   ///< Scans or filters: each block learns a prefix from the one before it.
  bool ordered = false; ///< Some fold is not commutative.
  bool locks = false;
  int partial_columns = 0;
  int scratch_columns = 0;
  std::int64_t cost = 1;    ///< Rough instructions per element.
  int line_words = 0;       ///< That each printed line takes: a site's number, then its details. 0 if it prints none.
  int transposed_axis = -1; ///< One along which some input is contiguous, in place of the last.
  int turned_loads = 0;     ///< How many such loads the CPU may read by `Strategy::squares`.
  int turned_lanes = 0;     ///< The most that `square::lanes` gives for them. Neither axis may be shorter.
  bool loops = false;
  int failure_words = 0; ///< The most that a failure records, or 0 if there can be none.

  // Only a GPU needs these.
  bool math = false;
  bool retries = false; ///< Some scatter has no atomic instruction, so updates of one element wait for each other.
  bool fails_after_pass = false; ///< A fold's operator can fail, or what follows it can.
  int widest_element = 0;        ///< In bytes, among those that are loaded or stored in order.
  int column_bytes = 0;          ///< Of all scratch columns, per position.
};

constexpr bool is_routine(const KernelTraits& traits) { return traits.form >= Form::sort; }

/// Whether cutting the first axis leaves rows whole.
constexpr bool begins_outer(const KernelTraits& traits) { return (traits.outer_axes & 1U) != 0; }

/// Whether neighbors in memory are different rows.
constexpr bool ends_outer(const KernelTraits& traits) {
  return traits.rank > 0 && (traits.outer_axes >> (traits.rank - 1)) != 0;
}

// Kernels call these by name.
extern "C" {
/// Records a failure, after which the kernel returns. `words` holds the site's number, then its details.
void espalier_raise(void* worker, const Bits* words, std::int64_t count);
/// Waits for all earlier blocks, and gives the words that they passed on, or null if one of them failed.
Bits* espalier_await_turn(void* worker);
void espalier_end_turn(void* worker);
/// Copies the kept elements of one block of a filter to their place.
void espalier_copy(void* to, const void* from, std::int64_t bytes, Bits streaming);
/// A math function of one value, for the rare arguments that the vector library gets wrong.
Bits espalier_math(Bits op, Bits type, Bits a, Bits b);
}

} // namespace espalier::detail
