// Turns a failure into the error that the user sees. The interpreter and compiled programs give the same messages.
#pragma once

#include "node.hpp"

#include <span>

namespace espalier::detail {

class Listing;

/// Why a node failed. The comments give the details that go with it.
enum class Reason : std::uint8_t {
  bad_shape,     ///< The extents.
  shapes_differ, ///< One shape, then the other.
  sizes_differ,  ///< The same.
  rows_differ,   ///< A row and the shape of the first, then its own.
  bad_row,       ///< The row, its two offsets, the number of values.
  no_offsets,
  no_rows,      ///< The number of values.
  outside,      ///< The indices, then the extents.
  empty,        ///< The extents.
  zero_divisor, ///< The dividend.
  check,        ///< The user's.
  speculation,  ///< Work failed that the result may not need. The engine finds out, so no user sees this.
};

/// The user's file and line, as in `prices.cpp:41`. Empty for an operator.
std::string place_of(Site site);

/// `split` is the number of details in the first of two lists.
[[noreturn]] void raise_failure(const Listing& listing, std::uint32_t entry, Reason reason,
                                std::span<const Bits> details, std::size_t split);
/// For a check that is no part of a program.
[[noreturn]] void raise_check(const Node& check, Site site, std::span<const Bits> details);

/// Writes the message of a check that only prints, or any other, as one line of `std::cout`.
void print_message(const Node& check, std::span<const Bits> details);
void print_line(const std::string& text);

/// The format for a list of `count` details, as in `[{}, {}]`.
std::string list_format(std::size_t count, std::string_view brackets = "[]");
/// Raises `FormatError` if `format` cannot show `details`.
void validate_format(std::string_view format, const Fields& details, Site site);

/// Raises `ShapeError` above `largest_rank`.
void validate_rank(std::int64_t rank, Site site);
/// The number of elements. Raises `ShapeError` unless `shape` is possible.
std::int64_t checked_size(const std::vector<std::int64_t>& shape, Site site);
/// Raises `ShapeError` unless `shape` is possible and has `size` elements.
void validate_shape(const std::vector<std::int64_t>& shape, std::int64_t size, Site site);

} // namespace espalier::detail
