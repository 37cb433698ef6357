// How the runtime tells a contraction on the CPU what its task covers, and where its buffers are.
//
// The task's box has its rows and its summed positions. The words below, which lie at `frame::scratch`, have the rest.
#pragma once

#include <cstdint>

namespace espalier::detail::cpu::contraction {

/// The kernel packs at most this many summed positions at a time.
inline constexpr std::int64_t longest_summed_block = 256;
/// The elements from one packed row to the next. The padding puts the rows of a tile in different sets of the cache.
inline constexpr std::int64_t packed_row = longest_summed_block + 16;
/// The kernel stages at most this many lines before it transposes them, and may write as many elements beyond a line.
inline constexpr std::int64_t most_staged_lines = 32;

enum Word : std::uint8_t {
  first_batch,
  end_batch,
  first_column,
  end_column,
  summed_block, ///< Summed positions to pack at a time. A multiple of 16.
  column_block, ///< Columns to pack at a time. A multiple of `ContractionTraits::column_unit`.
  staged_line,  ///< The elements from one staged line to the next.
  totals_line,  ///< The elements from the totals of one row of a column block to those of the next row.
  kept_rows,    ///< The rows of totals that each column block keeps, or 0 if all strips can share one place.
  // Each buffer has an address, and then the bytes from the part for one operand or field to that for the next.
  packed_rows,
  packed_columns = packed_rows + 2,
  staged = packed_columns + 2,
  totals = staged + 2,
  word_count = totals + 2,
};

} // namespace espalier::detail::cpu::contraction
