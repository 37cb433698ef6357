// Lets the points of a grid's interior share work with their neighbors, in their own row and in the next few.
#pragma once

#include "ir/builder.hpp"
#include "ir/kernel.hpp"

namespace espalier::detail::ir {

/// A position as the part that a row shares, plus the rest, so that neighbors in a row share a register.
Id by_rows(Builder builder, Id position, const Ids& indices);

/// Gives `Interior::rows_below` for maps that are stored at `positions`.
std::vector<Forms> forms_below(Builder builder, const Forms& forms, const Ids& positions, const Ids& indices);

} // namespace espalier::detail::ir
