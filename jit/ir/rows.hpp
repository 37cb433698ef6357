// The instructions that relate rows of any lengths to the one vector that holds them all.
#pragma once

#include "ir/builder.hpp"

#include <functional>

namespace espalier::detail::ir {

/// `offsets` has an entry for each row, and a last one that is `total`. They rise from 0.
Id row_length(Builder& builder, Id offsets, Id row, Id total);
Id place_in(Builder& builder, Id offsets, Id row, Id index);
Id row_at(Builder& builder, Id offsets, Id rows, Id position);

/// Cancels a `place` against the `segment` of it, and the reverse.
std::optional<Id> simplify_rows(const Program& program, const Instruction& instruction);

/// A `segment` as a binary search, whose first result is the row. `offset` reads one.
Loop search_for_row(Builder& builder, const RowOf& search, const std::function<Id(Id)>& offset);

/// Whether the work of an operation differs between the elements of the functions around it.
bool is_uneven(const Program& program, const Operation& operation);
bool is_uneven(const Program& program, const LibraryCall& call);
/// Lets uneven work, or work along an array from outside, be skipped where `condition` is false, as far as that needs
/// no variable that the work lacks.
Operation needed_if(Builder& builder, Operation operation, Id condition);
LibraryCall needed_if(Builder& builder, LibraryCall call, Id condition);

} // namespace espalier::detail::ir
