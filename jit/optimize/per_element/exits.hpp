// Finds the nests of a program by their exits. An exit is a scalar or an array that a nest computes for each element,
// and that something outside the nest reads.
#pragma once

#include "optimize/per_element/nest.hpp"

namespace espalier::detail::ir {

struct Exits {
  std::map<Nest, Ids> of_nests;
  /// What each exit needs from outside its nest, and each other instruction that holds work needs directly. An array
  /// also needs its extents, which decide where it is stored.
  std::map<Id, Ids> needs;
};

Exits find_exits(const Program& program);

} // namespace espalier::detail::ir
