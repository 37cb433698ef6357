// Keeps the tests for edges out of the interior of a grid.
#pragma once

#include "codegen/walk.hpp"

namespace espalier::detail::codegen {

/// Whether the indices on the first `axes` axes, in all lanes, are those of the interior.
Lanes is_in_interior(Emitter& emitter, const ir::Interior& interior, std::size_t axes);

/// Emits `body` twice: for where all lanes are in the interior, and for elsewhere.
void by_region(Emitter& emitter, const ir::Interior& interior, const Builder::Block& body);

/// As `walk_row`, for the last index of a kernel that has an interior.
void walk_row_by_region(Emitter& emitter, const ir::Interior& interior, const Row& row, const ir::Ids& work,
                        const std::function<void(const Stride&)>& body);

} // namespace espalier::detail::codegen
