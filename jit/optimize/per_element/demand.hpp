// Skips the work on one side of a `cond` in the steps of a loop that choose the other side. Work is already marked as
// not `needed` if the condition uses only variables that the work uses too. This adds the rest of the loop's state:
//
//   for i: s = cond(i % 1000 == 0, sort(s), s)   sorts in one step of a thousand
#pragma once

#include "optimize/per_element/nest.hpp"

namespace espalier::detail::ir {

Ids skip_unchosen_work(Builder builder, const Nest& nest, const Ids& roots);

} // namespace espalier::detail::ir
