// Lanes that each hold a whole short row of a map.
//
// The elements of a short row often share costly work, as the three parts of a rotated point share its sine and cosine.
// Lanes along the row would repeat that work for each element, or do it in scalars. With a row in each lane it is done
// once and in vectors, at the price of loads and stores that are not contiguous.
#pragma once

#include "codegen/walk.hpp"

namespace espalier::detail::codegen {

/// Walks the positions of a kernel that only stores. Gives false, and emits nothing, unless this way pays.
bool walk_by_whole_rows(Emitter& emitter, const ir::Ids& indices, const LaneRange& positions, const ir::Ids& work,
                        const std::function<void()>& body);

} // namespace espalier::detail::codegen
