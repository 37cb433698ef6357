// The functions of a program, and the variables that each needs from outside.
#pragma once

#include "reach.hpp"

namespace espalier::tree {

/// Numbers the marked functions. The number after the last stands for the code outside them all.
struct Functions {
  Functions(const Analysis& tree, const Marks& marked);

  /// For each function, the variables that it needs from outside, rising. Function `users[k]` needs what `used[k]`
  /// needs, where that is a variable's number, or a function's after all of those.
  [[nodiscard]] Lists needs(const Nodes& used, const Nodes& users) const;

  Nodes nodes;
  Node outside;
  Nodes number, owner; ///< For each node: its own if it is marked, and that of the closest one above it.
  Nodes home;          ///< For each variable: the owner of its binder.
};

} // namespace espalier::tree
