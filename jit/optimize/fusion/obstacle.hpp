// Why two operations are in different kernels.
#pragma once

#include "ir/program.hpp"

namespace espalier::detail::ir {

enum class Obstacle : std::uint8_t {
  // Of a first operation whose result the second reads.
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
  // Of any two.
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
