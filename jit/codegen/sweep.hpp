// Walks a range of row-major positions in vectors: full ones without a mask, then a masked one where a row ends.
#pragma once

#include "codegen/emitter.hpp"

namespace espalier::detail::codegen {

struct Stride {
  Lanes position;                ///< Of lane 0.
  std::optional<Lanes> leftover; ///< How many lanes are active, if not all.
};

/// Binds `indices`, with the lanes along the last. The parts of `work` that only the others decide are done once a row.
void sweep(Emitter& emitter, const ir::Ids& indices, Lanes begin, Lanes end, const ir::Ids& work,
           const std::function<void(const Stride&)>& body);

/// Binds `indices` to one row-major position, the same in all lanes.
void bind_position(Emitter& emitter, const ir::Ids& indices, Lanes position);

} // namespace espalier::detail::codegen
