// A cotangent is a sum of *terms*, each of which stands for a scatter that has not been carried out:
//
//   if (guard) for (axes) if (mask) cotangent[target] += value
//
// A read makes a term without axes. Each function that the term leaves adds its own. When all terms of an array are
// known, `inversion.hpp` solves their targets for their indices, which turns most of them into reads and folds.
#pragma once

#include "derivatives/guard.hpp"
#include "derivatives/spaces.hpp"

namespace espalier::detail::derivatives {

/// A tangent or a cotangent.
struct Derivative {
  Value value;
  /// Whether some of its zeros may stand for work that did not count, such as the side that a `cond` did not choose.
  /// Those must stay zero even when they meet an infinite factor.
  bool has_holes = false;
};

/// `product`, which has a derivative among its factors, but zero where `is_hole` holds.
Scalar keeping_holes(const Scalar& product, const Scalar& is_hole);

struct Term {
  Guard guard = {};
  OpenAxes axes = {};
  Guard mask = {};
  Fields target = {}; ///< An index for each axis, those of rows included. A target outside the array adds nothing.
  Value value;
  bool has_holes = false;
  std::optional<Value> whole = {}; ///< It is set if the term just adds this array, which has the right shape.
};
using Terms = std::vector<Term>;

/// A term, and the value whose cotangent it adds to.
struct Addressed {
  Value primal;
  Term term;
};

inline Term term_of(const Derivative& scalar) { return {.value = scalar.value, .has_holes = scalar.has_holes}; }
/// The term that adds a scalar or an array of the shape of `primal`.
Term whole_term(Context& context, const Value& primal, const Derivative& cotangent);

/// All the expressions in a term.
Fields parts_of(const Term& term);
/// The term with other expressions, in the same order.
Term with_parts(Term term, const Fields& parts);
template <class Copy> Term copied(const Term& term, Copy& copy) { return with_parts(term, copy(parts_of(term))); }

/// Takes the conditions that all terms begin with out of their guards. Gives the guard under which any term counts.
Guard factor_guards(const std::vector<Term*>& terms);
/// The conditions, beyond its guard, under which a term adds anything.
Guard reach_of(Context& context, const Term& term);

/// Sums a term over the axes that its target does not use.
Term reduced(Context& context, const Term& term);
/// Joins the terms that add to the same elements, unless they sum over some axis.
std::vector<Addressed> merged(Context& context, const std::vector<Addressed>& terms);
/// The sum of terms that have no target.
Derivative total(Context& context, const Terms& terms, Type type);

} // namespace espalier::detail::derivatives
