#include "codegen/nvptx/writes.hpp"

#include "codegen/nvptx/primitives.hpp"

namespace espalier::detail::codegen::nvptx {

Writes::Writes(const Context& context) : context_(context), builder_(context.builder) {
  const ir::Program& program = context.kernel.program;
  for (const ir::Member& member : context.kernel.members) {
    const int output = member.outputs[0];
    if (output < 0 || output >= 64 || ((context.variant.private_outputs >> output) & 1U) == 0) continue;
    const ir::Id element = member.operation.elements[0];
    const Type type = program[element].type;
    const Op op = simple_operator(program, member.operation, 0).value();
    // Shared memory adds only 32 bits natively, and one thread block never counts beyond those.
    const bool counts = op == Op::add && is_integer(type) && program.constant_value(element) == Bits{1};
    const Type cell = counts ? Type::u32 : type;
    const Copy copy{.cells = shared_array(builder_, cell, gpu::private_copy_bytes / size_of(type)),
                    .op = op,
                    .identity = builder_.constant(cell, ir::identity_of(op, cell)),
                    .destination = context.frame.output(output, type)};
    each_cell(output, [&](Lanes k) { builder_.store(copy.cells, k, copy.identity); });
    copies_.emplace(output, copy);
  }
  if (!copies_.empty()) barrier(builder_);
}

void Writes::each_cell(int output, const std::function<void(Lanes)>& body) const {
  builder_.for_range(thread_number(builder_), context_.frame.output_size(output), gpu::block_threads, body);
}

void Writes::update(Op op, Pointer array, Lanes at, Lanes value) const {
  const Lanes operand = builder_.convert(value, array.type);
  update_atomically(builder_, array, at, op, operand, [&](Lanes old) { return builder_.apply(op, old, operand); });
}

void Writes::merge_copies() const {
  if (!copies_.empty()) barrier(builder_);
  for (const auto& [output, copy] : copies_) {
    each_cell(output, [&, &own = copy](Lanes k) {
      const Lanes value = builder_.load(own.cells, k);
      builder_.when(builder_.apply(Op::not_equal, builder_.to_word(value), builder_.to_word(own.identity)),
                    [&] { update(own.op, own.destination, k, value); });
    });
  }
}

void Writes::emit(ir::Stage stage) const {
  emit_writes(context_.emitter, stage, [this](const ir::Member& member, Lanes active) {
    context_.emitter(body_of(member.operation));
    for (int lane = 0; lane < context_.emitter.lanes(); ++lane)
      builder_.when(builder_.lane(active, builder_.integer(lane)), [&] { scatter_lane(member, lane); });
  });
}

void Writes::scatter_lane(const ir::Member& member, int lane) const {
  const ir::Operation& scatter = member.operation;
  const auto own = [&](ir::Id id) { return builder_.lane(context_.emitter(id), builder_.integer(lane)); };
  const Lanes at = own(scatter.target[0]);
  std::vector<Lanes> values;
  std::vector<Pointer> destination;
  for (std::size_t field = 0; field < scatter.elements.size(); ++field) {
    values.push_back(own(scatter.elements[field]));
    destination.push_back(context_.frame.output(member.outputs[field], values[field].type));
  }
  const auto updated = [&](const std::vector<Lanes>& old) {
    return scattered(context_.frame, scatter, own, old, values);
  };
  if (const auto copy = copies_.find(member.outputs[0]); copy != copies_.end()) {
    update(copy->second.op, copy->second.cells, at, values[0]);
  } else if (values.size() == 1) {
    update_atomically(builder_, destination[0], at, simple_operator(context_.kernel.program, scatter, 0), values[0],
                      [&](Lanes old) { return updated({old})[0]; });
  } else {
    const Lanes stripe = builder_.apply(Op::bit_and, at, builder_.integer(lock_count - 1));
    with_lock(builder_, builder_.pointer(context_.frame.header(frame::locks), Type::u32), stripe, [&] {
      const TotalArray cells(builder_, destination);
      cells.store(at, updated(cells.load(at)));
    });
  }
}

} // namespace espalier::detail::codegen::nvptx
