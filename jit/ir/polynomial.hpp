// Index arithmetic as a sum of products, in which equal terms cancel. It wraps on overflow, as the program does.
#pragma once

#include "ir/builder.hpp"

#include <functional>

namespace espalier::detail::ir {

/// Maps each sorted list of factors to its coefficient. The empty list is the constant term.
using Polynomial = std::map<Ids, Bits>;

/// Expands an `int64_t` value. A part that is not a sum or a product, or that is too large, stays a single factor.
Polynomial expand(const Program& program, Id value);
/// Like the above, but a part for which `is_opened` is false also stays a single factor.
Polynomial expand(const Program& program, Id value, const std::function<bool(Id)>& is_opened);

/// The value of a polynomial that has no factors.
std::optional<std::int64_t> constant_of(const Polynomial& polynomial);
/// The distinct factors for which `is_wanted` holds.
Ids factors_of(const Polynomial& polynomial, const std::function<bool(Id)>& is_wanted);
/// Gives nothing if the product would have too many terms or factors.
std::optional<Polynomial> multiply(const Polynomial& a, const Polynomial& b);

/// Whether `value` is `extent - 1`.
bool is_last_index(const Program& program, Id value, Id extent);

/// Gives `sum + factor * term`.
Polynomial add_scaled(Polynomial sum, const Polynomial& term, std::int64_t factor);

/// Rewrites `value` in normal form: each product of varying factors appears once, times an invariant coefficient.
Id normalize(Builder& builder, Id value);
/// Builds the instructions that compute a polynomial, in the form that `normalize` gives.
Id value_of(Builder& builder, const Polynomial& polynomial);

} // namespace espalier::detail::ir
