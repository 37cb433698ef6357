// Builds and simplifies the instructions that relate ragged rows to the one vector that holds all their elements.
#pragma once

#include "ir/builder.hpp"

#include <functional>

namespace espalier::detail::ir {

/// `offsets` has the start of each row, and then a last entry that is `total`. Its entries rise from 0.
Id row_length(Builder& builder, Id offsets, Id row, Id total);
Id flat_position(Builder& builder, Id offsets, Id row, Id index);
Id row_at(Builder& builder, Id offsets, Id rows, Id position);

/// Cancels a `RowOf` against the `FlatPosition` that it searches for, and a `FlatPosition` against the subtraction of
/// its row's start.
std::optional<Id> simplify_rows(const Program& program, const Instruction& instruction);

/// Turns a `RowOf` into a binary search, whose first result is the row. `offset` reads the offset of a given row.
Loop search_for_row(Builder& builder, const RowOf& search, const std::function<Id(Id)>& offset);

/// Whether the amount of work in an operation differs between the elements of the functions around it.
bool is_ragged(const Program& program, const Operation& operation);
bool is_ragged(const Program& program, const LibraryCall& call);
/// Lets the elements for which `condition` is false skip the work, if that is ragged or runs along an array from
/// outside the function. Terms of `condition` that use a variable which the work does not use are ignored.
Operation needed_if(Builder& builder, Operation operation, Id condition);
LibraryCall needed_if(Builder& builder, LibraryCall call, Id condition);

} // namespace espalier::detail::ir
