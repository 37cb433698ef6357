// The reasons why two operations are in different kernels, which `explain` reports.
#pragma once

#include "ir/program.hpp"

namespace espalier::detail::ir {

enum class Obstacle : std::uint8_t {
  // These apply when the second operation reads the result of the first.
  stored,
  transposed,
  before_update,
  whole_array,
  whole_fold,
  whole_check,
  scattered,
  filtered,
  library_call,
  per_element,
  reread,
  many_readers,
  other_positions,
  scan_after_scan,
  filter_after_scan,
  exchange,
  // These apply to any two operations.
  scan_with_scatter,
  too_large,
  loop,
  condition,
  in_place,
  shapes,
  rows,
  contraction,
  recurrence,
  axes,
  directions,
  fold_with_scan,
  kernel_between,
};

struct Separation {
  Origin first = no_origin, second = no_origin;
  Obstacle obstacle = Obstacle::stored;
};

} // namespace espalier::detail::ir
