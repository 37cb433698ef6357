// Combines the updates that the threads of a warp have for the same element, so that only one of them goes to memory.
#pragma once

#include "codegen/nvptx/team.hpp"

namespace espalier::detail::codegen::nvptx {

struct Update {
  Lanes is_active, target;
  Total values;
};

/// Gives the first of the threads with one target the total of them all, and makes the others inactive. Every thread of
/// the warp must reach it. `combine` sees only the values of active threads.
Update combined_in_warp(Builder& builder, const Update& own,
                        const std::function<Total(const Total&, const Total&)>& combine);

} // namespace espalier::detail::codegen::nvptx
