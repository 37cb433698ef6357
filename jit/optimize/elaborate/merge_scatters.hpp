// Moves a `cond` between arrays into the scatters and loops that made them. Otherwise the old array would stay alive
// beside the new one, and so would have to be copied.
//
//   cond(c, update(v, i, x), v)   becomes   update(v, i, x), done only if c
#pragma once

#include "ir/builder.hpp"

namespace espalier::detail::ir {

struct ArrayChoice {
  Id condition = 0, if_true = 0, if_false = 0;
  Id guard = Program::yes;
  bool only_updates = false;  ///< Whether only updates of single elements may be merged, and no other scatters.
  bool is_in_scratch = false; ///< The arrays belong to one element, so even a ragged one outlasts a skipped loop.
};

/// Maps each loop that has been merged to its new form. All of its results must come from there, or both would run.
using LoopReplacements = std::unordered_map<Id, Id>;

/// Gives the chosen array, if scatters and loops made both sides from one array. They are chained one after another,
/// and each does nothing unless its side is chosen.
std::optional<Id> merge_scatters(Builder& builder, ArrayChoice choice, LoopReplacements& replacements);

} // namespace espalier::detail::ir
