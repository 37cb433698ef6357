// `cond(c, update(v, ...), v)` would keep `v` alive beside its update, and so copy it. So would a loop in the update's
// place.
#pragma once

#include "ir/builder.hpp"

namespace espalier::detail::ir {

struct ArrayChoice {
  Id condition = 0, if_true = 0, if_false = 0;
  Id guard = Program::yes;
  bool only_updates = false; ///< Of single elements, and no other scatters.
};

/// Loops that have become part of such a chain. Their other results must come from there too, or both would run.
using LoopReplacements = std::unordered_map<Id, Id>;

/// The chosen array, if scatters and loops made both sides from the same one. Each of those then does nothing where its
/// side is not chosen.
std::optional<Id> merge_scatters(Builder& builder, ArrayChoice choice, LoopReplacements& replacements);

} // namespace espalier::detail::ir
