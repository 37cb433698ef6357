// Index arithmetic as a sum of products, in which equal terms cancel. Like the program's, its arithmetic wraps.
#pragma once

#include "ir/builder.hpp"

#include <functional>

namespace espalier::detail::ir {

/// A coefficient for each sorted list of factors. The empty list is the constant term.
using Polynomial = std::map<Ids, Bits>;

/// Expands an `int64_t` value. What is not a sum or a product, or is too large, stays one factor.
Polynomial expand(const Program& program, Id value);
/// The same, but an operand for which `is_opened` is false stays one factor too.
Polynomial expand(const Program& program, Id value, const std::function<bool(Id)>& is_opened);

/// The value of a polynomial that has no factors.
std::optional<std::int64_t> constant_of(const Polynomial& polynomial);
/// The distinct factors for which `is_wanted` holds.
Ids factors_of(const Polynomial& polynomial, const std::function<bool(Id)>& is_wanted);
/// Empty if the product would be too large.
std::optional<Polynomial> multiply(const Polynomial& a, const Polynomial& b);

/// Whether `value` is `extent - 1`.
bool is_last_index(const Program& program, Id value, Id extent);

/// `sum + factor * term`
Polynomial add_scaled(Polynomial sum, const Polynomial& term, std::int64_t factor);

/// An equal value in which each varying product appears once, times a coefficient that does not vary.
Id normalize(Builder& builder, Id value);
/// In that form.
Id value_of(Builder& builder, const Polynomial& polynomial);

} // namespace espalier::detail::ir
