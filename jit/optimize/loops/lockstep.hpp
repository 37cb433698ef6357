// Recognizes a loop whose positions never depend on each other, so that each could take all the steps by itself.
//
// The *positions* are the elements of the arrays that each step replaces whole, or of the one row that it updates in a
// larger array. Each position may read its own elements of the former, and its own column of the latter.
#pragma once

#include "optimize/loops/loop_control.hpp"

#include <map>

namespace espalier::detail::ir {

/// An array of the state of which each step replaces one row. It is a vector if the row is the same for all positions.
struct UpdatedRow {
  std::size_t axis = 0;
  Id row = 0;
  Id is_written = Program::yes; ///< False at the positions that the update leaves out.
};

/// One step of such a loop at one position, in terms of the loop's own state, with the step's maps inlined.
struct Lockstep {
  Ids position;
  Ids wide; ///< The fields that have an element for each position.
  /// For each field that changes, its next value at `position`, or the value of its updated row there.
  std::map<Id, Id> next;
  std::map<Id, UpdatedRow> rows;
  std::vector<Raise> checks; ///< They fail if an updated row is outside its array.
};

/// The loop must have no field that its step leaves unchanged. This does not yet look at what the positions read.
std::optional<Lockstep> lockstep_of(Builder builder, const Loop& loop);

} // namespace espalier::detail::ir
