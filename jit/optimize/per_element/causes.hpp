// Tells which nests gain from running one element at a time.
#pragma once

#include "optimize/per_element/nest.hpp"
#include "optimize/per_element/nesting_policy.hpp"

namespace espalier::detail::ir {

/// Gives nothing if the nest should only be flattened. That is best where it turns each operation into one pass over
/// all rows, and stores nothing but results.
std::optional<Cause> cause_for(const Program& program, const Nest& nest, const Ids& exits,
                               NestingPolicy::Choice choice);

} // namespace espalier::detail::ir
