// Index arithmetic as a sum of products, in which equal terms cancel. Like the program's, its arithmetic wraps.
#pragma once

#include "ir/builder.hpp"

namespace espalier::detail::ir {

/// A coefficient for each sorted list of factors. The empty list is the constant term.
using Polynomial = std::map<Ids, Bits>;

/// Expands an `int64_t` value. What is not a sum or a product, or is too large, stays one factor.
Polynomial expand(const Program& program, Id value);

/// Whether `value` is `extent - 1`.
bool is_last_index(const Program& program, Id value, Id extent);

/// Whether a position moves by an element, or by a complex one, as `index` does.
bool is_contiguous_in(const Polynomial& position, Id index);

/// `sum + factor * term`
Polynomial add_scaled(Polynomial sum, const Polynomial& term, std::int64_t factor);

/// An equal value in which each varying product appears once, times a coefficient that does not vary.
Id normalize(Builder& builder, Id value);
/// In that form.
Id value_of(Builder& builder, const Polynomial& polynomial);

} // namespace espalier::detail::ir
