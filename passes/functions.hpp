// The functions of a program, and the variables that each needs from outside.
#pragma once

#include "reach.hpp"

namespace espalier::tree {

/// Numbers the marked functions. The number after the last stands for the code outside them all.
struct Functions {
  Functions(const Analysis& tree, const Marks& marked);

  /// For each function, the variables that it needs from outside, in ascending order. Function `users[k]` uses
  /// `used[k]`, which is either a variable's number, or a function's number plus the count of variables. A function
  /// also needs whatever the functions that it uses need.
  [[nodiscard]] Lists needs(const Nodes& used, const Nodes& users) const;

  Nodes nodes;
  Node outside;
  /// By node: its own number if it is marked, and the number of the closest marked function above it.
  Nodes number, owner;
  Nodes home; ///< For each variable: the owner of its binder.
};

} // namespace espalier::tree
