// Orders the work of one element, or of one step of a loop inside it. The order lets passes over the same space share
// their loops, and lets scatters and loops take over the memory of an array that nothing else will read.
#pragma once

#include "ir/program.hpp"

#include <functional>

namespace espalier::detail::codegen {

struct ElementStep {
  ir::Ids work;        ///< One instruction, or several passes that share their loops.
  ir::Ids overwritten; ///< The arrays that it may overwrite.
  ir::LaneUse lanes = ir::LaneUse::none;
};

/// The steps that must run before `roots` can be computed by pure arithmetic. `state` has the variables whose arrays
/// may be overwritten, besides the arrays that the steps make.
std::vector<ElementStep> order_steps(const ir::Program& program, const ir::Ids& roots, const ir::Ids& state,
                                     const std::function<bool(ir::Id)>& is_available);

/// Whether the result of a pass depends on how its elements are grouped.
bool rounds_totals(const ir::Program& program, const ir::Operation& operation);

} // namespace espalier::detail::codegen
