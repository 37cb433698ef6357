// Analyzes the extents of inner arrays that differ between the elements of a function.
#pragma once

#include "ir/polynomial.hpp"

namespace espalier::detail::ir {

/// How an extent depends on the indices around it, from least to most.
enum class Variation : std::uint8_t {
  none,
  at_edges,  ///< It is the width of a window, which is clamped to an array.
  linear,    ///< It grows or shrinks with the indices, so it fills a good share of its box.
  irregular, ///< It depends on data, for example, so most of its box may be empty.
};

/// This is a guess, and so serves only to choose between forms that are both right.
Variation variation_of(const Program& program, Id extent);

/// An upper bound of a sum over all values of its indices, which the Plan can compute. The sum may also hold minimums,
/// maximums, and extents that a failure would make 0.
std::optional<Id> upper_bound(Builder builder, const Polynomial& sum);

} // namespace espalier::detail::ir
