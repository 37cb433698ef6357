// Which variables each inner function captures, where they must be passed to it, and which of them need a box.
#pragma once

#include "functions.hpp"

namespace espalier::tree {

struct Captures {
  Captures(const Program& program, const Analysis& tree);

  /// The place in `captured.items` of a variable that `function` captures.
  [[nodiscard]] Node place_of(const Node& function, const Node& variable) const;

  Marks is_inner; ///< By node.
  Functions functions;
  Lists captured;  ///< By function.
  Marks is_direct; ///< By function: it has a name, by which it is only ever called.

  Nodes outer_uses; ///< The nodes that use a variable of a function around their own.

  // By variable.
  Nodes callee;   ///< The direct function that it names, or -1.
  Marks is_early; ///< It is passed before it has its first value.
  Marks is_boxed;

  // A site is a call of a direct function, or any other inner function itself. There is an argument for each variable
  // that a site's function captures.
  Nodes argument_site, argument_variable;
};

} // namespace espalier::tree
