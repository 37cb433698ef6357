#include "codegen/writes.hpp"

#include <algorithm>

namespace espalier::detail::codegen {
namespace {

void emit_store(Emitter& emitter, const ir::Member& member) {
  Builder& builder = emitter.builder();
  const std::vector<Lanes> parts = emitter(member.operation.elements);
  const Position at = emitter.position(member.operation.output_position.value());
  if (member.buffer) {
    const ir::Ids& variables = emitter.frame().kernel().variables;
    const TileWords words{.rank = emitter.frame().kernel().indices.size()};
    emitter.store(emitter.array(variables[words.address(*member.buffer)]), at, parts[0],
                  builder.convert(emitter(variables[words.streams(*member.buffer)]), Type::boolean));
    return;
  }
  const Pointer array = emitter.frame().output(member.outputs[0], parts[0].type);
  if (parts.size() == 1) {
    emitter.store(array, at, parts[0], emitter.frame().output_flag(member.outputs[0]));
    return;
  }
  const int lanes = emitter.lanes();
  if (at.first && at.known_stride() == 1 && Builder::is_true(emitter.mask())) {
    const Lanes pairs = builder.shuffle(builder.broadcast(parts[0], lanes), parts[1], 2 * lanes,
                                        [&](int k) { return (k / 2) + (k % 2 * lanes); });
    builder.store_streaming(array, builder.plus(*at.first, *at.first), pairs,
                            emitter.streams(emitter.frame().output_flag(member.outputs[0])));
    return;
  }
  for (std::int64_t offset = 0; const Lanes part : parts) {
    emitter.store(array, {.lanes = builder.plus(builder.plus(at.lanes, at.lanes), offset++)}, part,
                  builder.boolean(false));
  }
}

void emit_scatter(Emitter& emitter, const ir::Member& member, const EmitColliding& emit_colliding) {
  Builder& builder = emitter.builder();
  const ir::Operation& scatter = member.operation;
  const Lanes keep = emitter(scatter.keep);
  Lanes active = builder.both(emitter.mask(), keep);
  if (!scatter.combiner().combined.empty() ||
      (scatter.elements.size() > 1 && !scatter.as<ir::Scatter>().is_injective)) {
    emit_colliding(member, active);
    return;
  }
  const auto write = [&] {
    const std::vector<Lanes> values = emitter(scatter.elements);
    const Position at = emitter.position(positions_of(scatter)[0]);
    for (std::size_t field = 0; const Lanes value : values) {
      const Pointer array = emitter.frame().output(member.outputs[field++], value.type);
      if (emitter.lanes() == 1 || (at.first && at.known_stride() == 1)) {
        builder.store(array, at.first.value_or(at.lanes), builder.broadcast(value, emitter.lanes()), active);
      } else {
        builder.scatter(array, builder.broadcast(at.lanes, emitter.lanes()), value, active);
      }
    }
  };
  const auto may_raise = [&](ir::Id id) { return emitter.frame().program().may_raise(id); };
  if (builder.target().is_gpu() || std::ranges::any_of(ir::join(scatter.elements, positions_of(scatter)), may_raise)) {
    write();
    return;
  }
  builder.when(builder.any(active), [&] {
    const Emitter::Scope scope(emitter);
    if (!keep.is_vector()) active = emitter.mask(); // The branch has tested it, and masked stores are slow.
    write();
  });
}

} // namespace

bool operator_uses(const ir::Program& program, const ir::Operation& scatter, ir::Id index) {
  return std::ranges::any_of(scatter.combiner().combined, [&](ir::Id id) { return program.uses_any(id, {&index, 1}); });
}

std::vector<Lanes> scattered(const Frame& frame, const ir::Operation& scatter,
                             const std::function<Lanes(ir::Id)>& index, const std::vector<Lanes>& old,
                             std::vector<Lanes> values) {
  if (scatter.combiner().combined.empty()) return values;
  Emitter scalar(frame, 1);
  for (const ir::Id id : frame.kernel().indices) {
    if (operator_uses(frame.program(), scatter, id)) scalar.bind(id, index(id));
  }
  for (std::size_t field = 0; field < values.size(); ++field) {
    scalar.bind(scatter.combiner().left[field], old[field]);
    scalar.bind(scatter.combiner().right[field], values[field]);
  }
  return scalar(scatter.combiner().combined);
}

void emit_stage_stores(Emitter& emitter, std::size_t stage) {
  for (const ir::Member& member : emitter.frame().kernel().members) {
    if (member.tile_stage == stage && member.operation.code() == ir::Code::generate) emit_store(emitter, member);
  }
}

// All fields are computed before any is stored, because they read each other's old values.
void emit_update_in_place(Emitter& emitter) {
  const ir::Kernel& kernel = emitter.frame().kernel();
  for (const ir::Member& member : kernel.members)
    emitter.bind_array(kernel.variables[to_bits(member.outputs[0])],
                       emitter.frame().output(member.outputs[0], kernel.program[member.operation.elements[0]].type));
  emitter.builder().when(emitter(kernel.members[0].operation.keep), [&] {
    const Emitter::Scope scope(emitter);
    std::vector<Lanes> values;
    for (const ir::Member& member : kernel.members) values.push_back(emitter(member.operation.elements[0]));
    const Lanes at = emitter(positions_of(kernel.members[0].operation)[0]);
    for (int field = 0; const Lanes value : values)
      emitter.builder().store(emitter.frame().output(field++, value.type), at, value);
  });
}

void emit_writes(Emitter& emitter, ir::Phase phase, const EmitColliding& emit_colliding) {
  for (const ir::Member& member : emitter.frame().kernel().members) {
    if (member.phase != phase) continue;
    if (member.operation.code() == ir::Code::generate && member.outputs[0] != ir::not_stored)
      emit_store(emitter, member);
    if (member.operation.code() == ir::Code::scatter) emit_scatter(emitter, member, emit_colliding);
  }
}

void emit_final_stores(Emitter& emitter) { emit_writes(emitter, ir::Phase::final, nullptr); }

} // namespace espalier::detail::codegen
