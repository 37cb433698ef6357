// The parts of a kernel's iteration space that launches and tasks cover.
//
// The space has outer axes, whose positions are its rows, and inner axes, along which the kernel folds and scans. Rows
// and inner positions are each numbered in row-major order. A kernel that only maps has no outer axes, and so one row.
#pragma once

#include <algorithm>
#include <cstdint>

namespace espalier::detail {

/// The integers from `begin` up to, but not including, `end`.
struct Range {
  std::int64_t begin = 0, end = 0;

  [[nodiscard]] std::int64_t size() const { return std::max<std::int64_t>(end - begin, 0); }
  [[nodiscard]] bool empty() const { return end <= begin; }
  [[nodiscard]] bool holds(Range other) const { return begin <= other.begin && other.end <= end; }
  [[nodiscard]] Range within(Range other) const { return {std::max(begin, other.begin), std::min(end, other.end)}; }
  [[nodiscard]] Range times(std::int64_t factor) const { return {begin * factor, end * factor}; }
  /// Cuts the range into pieces of `length`, of which the last may be shorter, and gives the piece with this number.
  [[nodiscard]] Range piece(std::int64_t number, std::int64_t length) const {
    const std::int64_t first = begin + (number * length);
    return {first, first + std::min(length, end - first)};
  }
};

/// Some rows, and the same inner positions of each. One task, which is one call of a kernel, covers one box. The
/// runtime describes it with numbers, and the code generator with the values of the kernel's parameters.
template <class Interval> struct BoxOf {
  Interval rows = {}, inner = {};
};
using Box = BoxOf<Range>;

/// The part of a kernel's space that one launch covers. It includes every axis in full, except the first.
struct LaunchRange {
  Range first_axis = {};
  Range elements = {}; ///< In a segmented fold, the elements of the rows in `first_axis`.
};

} // namespace espalier::detail
