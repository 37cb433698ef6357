// The operators of folds, scans and scatters.
#pragma once

#include "ir/builder.hpp"

namespace espalier::detail::ir {

/// What an operator applies to one field, if that is one `Op` that has an identity.
std::optional<Op> simple_operator(const Program& program, const Operation& operation, std::size_t field);
Bits identity_of(Op op, Type type);
/// Whether a field is floating, and its simple operator is `+`.
bool adds_floats_plainly(const Program& program, const Operation& operation, std::size_t field);
/// Whether each field has a simple operator.
bool has_identities(const Program& program, const Operation& operation);

/// A scatter without an operator gets the one that keeps the later value.
Operation with_operator(Builder builder, Operation scatter);

} // namespace espalier::detail::ir
