// Turns the array work of one element into sequential loops. jit/ir/per_element.hpp has the instructions.
#pragma once

#include "optimize/per_element/nest.hpp"

namespace espalier::detail::ir {

/// Gives a `PerElement` that computes `values` and `rows`, without its indices and sizes. Each of `rows` is a stored
/// map whose `output_position` is in an output of the kernel.
PerElement lower_nest(Builder builder, const Nest& nest, const Ids& values, const Ids& rows);

} // namespace espalier::detail::ir
