// Stores and scatters at the current position, on any target.
#pragma once

#include "codegen/emitter.hpp"

namespace espalier::detail::codegen {

/// The target's way to emit a scatter whose updates may collide, because it has an operator or several fields. It gets
/// the active lanes.
using EmitColliding = std::function<void(const ir::Member&, Lanes)>;

/// Emits the stores and scatters of one stage.
void emit_writes(Emitter& emitter, ir::Phase phase, const EmitColliding& emit_colliding);
/// Emits the stores that follow the folds of a row. They never include a scatter.
void emit_final_stores(Emitter& emitter);
/// Emits the stores of one stage of a tiled pipeline.
void emit_stage_stores(Emitter& emitter, std::size_t stage);
/// Emits the update of one point of a sweep.
void emit_update_in_place(Emitter& emitter);

bool operator_uses(const ir::Program& program, const ir::Operation& scatter, ir::Id index);
/// Gives the fields of an element after one update, given the `old` ones. `index` gives the value of each of the
/// kernel's indices for this update.
std::vector<Lanes> scattered(const Frame& frame, const ir::Operation& scatter,
                             const std::function<Lanes(ir::Id)>& index, const std::vector<Lanes>& old,
                             std::vector<Lanes> values);

} // namespace espalier::detail::codegen
