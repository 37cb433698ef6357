// Turns a failure into the error that the user sees. The interpreter and compiled programs give the same messages.
#pragma once

#include "node.hpp"

#include <span>

namespace espalier::detail {

class Listing;

/// Why a node failed. The comment on each reason lists the details that its message shows.
enum class Reason : std::uint8_t {
  bad_shape,       ///< The extents.
  shapes_differ,   ///< One shape, then the other.
  operands_differ, ///< The number of a map's operand and the first operand's shape, then that operand's own shape.
  sizes_differ,    ///< One shape, then the other.
  rows_differ,     ///< The row's number and the first row's shape, then the row's own shape.
  bad_row,         ///< The row's number, its two offsets, and the number of values.
  no_offsets,
  no_rows,      ///< The number of values.
  outside,      ///< The indices, then the extents.
  empty,        ///< The extents.
  zero_divisor, ///< The dividend.
  check,        ///< The details that the check itself lists.
  speculation,  ///< Work failed that the result may not need. The engine reruns the program to find out.
};

/// The place and the kind of a failure. It names an entry and not a source position, so that each call that shares the
/// compiled program can report its own position.
struct FailureSite {
  std::uint32_t entry = 0;
  Reason reason = Reason::check;
  std::size_t details = 0;
  std::size_t split = 0;
  bool has_row = false; ///< The number of a row follows the details.
};

/// What a compiled form of a program assumes. If that proves false, its run ends with `Reason::speculation`.
enum class Speculation : std::uint8_t {
  /// This is the usual form. Work that is hoisted out of a function or a step must not fail the program if there are no
  /// elements or no steps. Carrying its faults until that is known would cost kernels and proofs about shapes, so this
  /// form assumes that such work succeeds.
  hoisted_work_succeeds,
  /// Assumes nothing, and carries the failures of hoisted work as faults.
  none,
  /// Carries them too, and also leaves out very large work if it cannot tell in advance that this is needed. This form
  /// runs after a `MemoryError`.
  vast_work_is_unneeded,
};

/// The user's file and line, as in `prices.cpp:41`. It is empty for an overloaded operator, which has no line.
std::string place_of(Site site);

/// Throws the error for a failure at `entry`. If the details are two lists, `split` is the length of the first.
/// `row` is the one in whose function it failed. See `Scopes::rows_around`.
[[noreturn]] void raise_failure(const Listing& listing, std::uint32_t entry, Reason reason,
                                std::span<const Bits> details, std::size_t split, std::optional<Bits> row);
/// Throws the error of a check that failed outside any program, such as on an argument of a call.
[[noreturn]] void raise_check(const Node& check, Site site, std::span<const Bits> details,
                              const std::string& ending = "");

/// These write one line to `std::cout`: the message of a check that only prints, or any text.
void print_message(const Node& check, std::span<const Bits> details);
void print_line(const std::string& text);

/// The format for a list of `count` details, as in `[{}, {}]`.
std::string list_format(std::size_t count, std::string_view brackets = "[]");
/// Raises `FormatError` if `format` cannot show `details`.
void validate_format(std::string_view format, const Fields& details, Site site);

/// Raises `ShapeError` if `rank` is above `largest_rank`.
void validate_rank(std::int64_t rank, Site site);
/// Returns the number of elements. Raises `ShapeError` for a negative extent, an overflow or too high a rank.
std::int64_t checked_size(const std::vector<std::int64_t>& shape, Site site);
/// Raises `ShapeError` unless `shape` is valid and has `size` elements.
void validate_shape(const std::vector<std::int64_t>& shape, std::int64_t size, Site site);

} // namespace espalier::detail
