// A stencil whose last extent is a small constant, such as the three colors of a pixel. Lanes run on from one row into
// the next, and the tests for the ends of a row become constants.
#pragma once

#include "codegen/walk.hpp"

namespace espalier::detail::codegen {

/// The last extent, if the members that have `interior` can be walked so.
std::optional<std::int64_t> short_row_length(const Emitter& emitter, const ir::Interior& interior);

/// `rows` runs along the last axis but one. Those in the interior go to `body`, some twice, and it must only store. The
/// rest go to `one_row`, with that index bound.
void walk_short_rows(Emitter& emitter, const ir::Interior& interior, const Row& rows, const ir::Ids& work,
                     const std::function<void(const Stride&)>& body, const std::function<void(Lanes)>& one_row);

/// As `walk`, over all the indices of a kernel with one stage. A row belongs to the range that holds its start.
void walk_by_short_rows(Emitter& emitter, Lanes begin, Lanes end, const ir::Ids& work,
                        const std::function<void(const Stride&)>& body);

} // namespace espalier::detail::codegen
