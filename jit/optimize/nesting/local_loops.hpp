// Runs a loop that keeps a stack or a table for each element of a function as a kernel loop. The arrays of all elements
// lie in one vector, which the kernel updates in place.
#pragma once

#include "ir/builder.hpp"

#include <functional>

namespace espalier::detail::ir {

/// Gives the replacement for each result of a loop that has been rewritten.
using LoopResults = std::function<Id(Type type, const Result& result)>;

/// Runs the loop of each element of `batch` within one kernel, if it only reads and updates single elements.
std::optional<LoopResults> localize(Builder builder, const Loop& loop, const Ids& batch);

} // namespace espalier::detail::ir
