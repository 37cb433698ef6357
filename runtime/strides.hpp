// Arrays that lie in a caller's memory in any order.
#pragma once

#include <espalier/detail/column.hpp>

#include <functional>

namespace espalier::detail {

/// Whether the two share an address.
bool overlap(const Buffer& a, const Buffer& b);
/// Whether each element's address is a multiple of its size.
bool is_aligned(const Column& column);
/// The strides of a row-major array, in bytes.
std::vector<std::int64_t> row_major_strides(const std::vector<std::int64_t>& shape, std::int64_t element_bytes);
/// The column's own strides, or those that its `step` implies.
std::vector<std::int64_t> strides_of(const Column& column);
/// The bytes from the lowest element to the first.
std::int64_t origin_of(const Column& column);

/// Clears the strides if they say no more than `step` does.
void drop_plain_strides(Column& column);
/// Reverses the axes if that makes a strided array row-major, and says whether it did.
bool transpose_if_column_major(Column& column);

/// The bytes of an array's elements, and no others, as runs of one length. A run starts at each position of a grid
/// whose strides are positive, and ascend.
struct ByteRuns {
  std::int64_t length = 0;
  std::vector<std::int64_t> counts = {}, strides = {};

  /// Calls `visit` with the distance of each run from the start of the array's buffer.
  void for_each_start(const std::function<void(std::int64_t)>& visit) const;
};
/// The array must not be empty. Elements that touch or overlap share a run where their strides allow it.
ByteRuns byte_runs_of(const Column& column);

/// Copies between arrays of one size on the host, in row-major order. At most one of them has strides.
void copy_strided(const Column& to, const Column& from);

/// Whether the elements of a view, in row-major order, are not in the order of memory, as when it is reversed or
/// column-major.
bool is_out_of_order(const Column& column);

} // namespace espalier::detail
