// Which variables each inner function captures, where they must be passed to it, and which of them need a box.
#pragma once

#include "functions.hpp"

namespace espalier::tree {

struct Captures {
  Captures(const Program& program, const Analysis& tree);

  /// Finds the position in `captured.items` of a variable that `function` captures, by binary search.
  [[nodiscard]] Node place_of(const Node& function, const Node& variable) const;

  Marks is_inner; ///< By node: whether it is a function other than a root or the value of a global definition.
  Functions functions;
  Lists captured;  ///< By function: the variables that it captures, in ascending order.
  Marks is_direct; ///< By function: whether it has a name, and is only ever called by that name.

  Nodes outer_uses; ///< The nodes that use a variable of an enclosing function.

  // These are indexed by variable.
  Nodes callee;   ///< The direct function that it names, or -1.
  Marks is_early; ///< It is passed before it has its first value.
  Marks is_boxed;

  // A site is where captured variables are passed: a call of a direct function, or the definition of any other inner
  // function. These list one argument for each site and each variable that the site's function captures.
  Nodes argument_site, argument_variable;
};

} // namespace espalier::tree
