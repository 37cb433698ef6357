// Inverts the access maps of terms, as Halide's reverse mode does (Li et al., SIGGRAPH 2018).
#pragma once

#include "derivatives/terms.hpp"

namespace espalier::detail::derivatives {

/// What a term adds to the element or row at the indices of `at`, whose extents are those of the array. The new terms
/// have only the rest of the target. It is empty if the target cannot be solved for the term's indices.
std::optional<Terms> inverted(Context& context, const Term& term, const OpenAxes& at);

/// An axis that a term is summed over, but whose mask holds at only one index, such as that of `i == 0`.
struct Pin {
  Value index, value;
};
std::optional<Pin> pin_in(Context& context, const Guard& mask, const OpenAxes& axes, const Fields& target);
/// The term at that index, without that axis.
Term pinned(Context& context, const Term& term, const Pin& pin);

/// Gives a term for each side of the choices in a term's target, such as those of `cond(i > 0, i - 1, 0)`.
Terms without_choices(Context& context, const Term& term);

} // namespace espalier::detail::derivatives
