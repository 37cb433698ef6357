// Lets the points of a grid's interior share work with their neighbors in the same row and in the rows below.
#pragma once

#include "ir/builder.hpp"
#include "ir/kernel.hpp"

namespace espalier::detail::ir {

/// Rewrites a position as `(the part that is fixed in a row + the part that moves) + constant`, so that neighbors in a
/// row share an address register.
Id by_rows(Builder builder, Id position, const Ids& indices);

/// Gives `Interior::rows_below` for maps that are stored at `positions`.
std::vector<InteriorForms> forms_below(Builder builder, const InteriorForms& forms, const Ids& positions,
                                       const Ids& indices);

} // namespace espalier::detail::ir
