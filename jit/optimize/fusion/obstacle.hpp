// The reasons why two operations are in different kernels, which `explain` reports.
#pragma once

#include "ir/program.hpp"

namespace espalier::detail::ir {

enum class Obstacle : std::uint8_t {
  // These apply when the second operation reads the result of the first.
  stored,
  whole_array,
  whole_fold,
  scattered,
  filtered,
  routine,
  reread,
  shared,
  other_positions,
  after_scan,
  // These apply to any two operations.
  exchange,
  too_large,
  loop,
  condition,
  in_place,
  shapes,
  forms,
  kernel_between,
};

struct Separation {
  Origin first = no_origin, second = no_origin;
  Obstacle obstacle = Obstacle::stored;
};

} // namespace espalier::detail::ir
