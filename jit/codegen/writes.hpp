// Stores and scatters at the current position, on any target.
#pragma once

#include "codegen/emitter.hpp"

namespace espalier::detail::codegen {

/// A target's way to emit a scatter that has an operator or tuples, given its active lanes.
using EmitColliding = std::function<void(const ir::Member&, Lanes)>;

/// The stores and scatters of one stage.
void emit_writes(Emitter& emitter, ir::Stage stage, const EmitColliding& emit_colliding);
/// What follows the folds of a row. That is never a scatter.
void emit_final_stores(Emitter& emitter);
/// For one stage of a tile.
void emit_stage_stores(Emitter& emitter, std::size_t stage);
/// For a point of a sweep.
void emit_update_in_place(Emitter& emitter);

bool operator_uses(const ir::Program& program, const ir::Operation& scatter, ir::Id index);
/// What one update makes of the `old` fields. `index` gives the value of one of the kernel's indices there.
std::vector<Lanes> scattered(const Frame& frame, const ir::Operation& scatter,
                             const std::function<Lanes(ir::Id)>& index, const std::vector<Lanes>& old,
                             std::vector<Lanes> values);

} // namespace espalier::detail::codegen
