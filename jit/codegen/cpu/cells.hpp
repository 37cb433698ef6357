// A cell is what the last axes span where their extents are small constants, such as one of many 4x4 matrices. Lanes
// that hold whole cells are all busy, need no loop within one, and load by a constant pattern.
#pragma once

#include "codegen/walk.hpp"

namespace espalier::detail::codegen {

/// As `walk`, for a `body` of about `cost` instructions, to which it does not matter which lane has a position, nor
/// which call: a cell belongs to the range that holds its start.
void walk_cells(Emitter& emitter, const ir::Ids& indices, Lanes begin, Lanes end, const ir::Ids& work,
                std::int64_t cost, const std::function<void(const Stride&)>& body);

} // namespace espalier::detail::codegen
