// Recognizes and completes the operators of folds, scans and scatters.
#pragma once

#include "ir/builder.hpp"

namespace espalier::detail::ir {

/// The `Op` that an operator applies to one field, if it is a single `Op` that has an identity.
std::optional<Op> simple_operator(const Program& program, const Operation& operation, std::size_t field);
Bits identity_of(Op op, Type type);
/// Whether a field is floating-point, and its simple operator is `+`.
bool adds_floats_plainly(const Program& program, const Operation& operation, std::size_t field);
/// Whether each field has a simple operator.
bool has_identities(const Program& program, const Operation& operation);

/// If the first field of a fold is a `bool`, and one value of it settles the result, gives that value. The fold may
/// then stop early. One that can print has no such value, because it must still visit every position. Nor has one with
/// a check that depends on `variables`, which are those of its loops.
std::optional<bool> deciding_value(const Program& program, const Operation& operation, const Ids& variables);
/// Whether an operator has no effect, no loop and no load, so that applying it needlessly does no harm.
bool is_plain_arithmetic(const Program& program, const Combiner& combiner);

/// If a scatter has no operator, gives it one that keeps the later value.
Operation with_operator(Builder builder, Operation scatter);

} // namespace espalier::detail::ir
