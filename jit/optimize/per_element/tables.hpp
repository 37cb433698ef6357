// Work on the pairs of a row often applies a costly function to each member of the pair. This computes the function
// once for each element of the row instead, in vectors, and looks it up:
//
//   for i, j: sin(a[i]) * sin(a[j])   becomes   t = sin(a);  for i, j: t[i] * t[j]
#pragma once

#include "optimize/per_element/nest.hpp"

namespace espalier::detail::ir {

/// Does nothing unless the pass, together with those around it, has at least two loops.
void look_up_math(Builder builder, const Nest& nest, InnerPass& pass);

} // namespace espalier::detail::ir
