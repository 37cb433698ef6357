// Finds the part of a loop's vector that a step leaves as it is, so that a push or a pop does not copy the vector.
#pragma once

#include "ir/builder.hpp"

namespace espalier::detail::ir {

/// A map that equals the first `kept` elements of an array, followed by those of `rest`.
struct Append {
  Id array = 0, kept = 0;
  Operation rest;
};

/// Gives nothing unless `map` begins with a part of a version of `state`, and reads no other element of that at each
/// position.
std::optional<Append> as_append(Builder builder, const Operation& map, Id state);

} // namespace espalier::detail::ir
