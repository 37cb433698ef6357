#include "codegen/nvptx/writes.hpp"

#include "codegen/floating_sums.hpp"
#include "codegen/nvptx/collisions.hpp"
#include "codegen/nvptx/primitives.hpp"
#include "codegen/nvptx/roundings.hpp"
#include "floating_sum.hpp"

#include <algorithm>

namespace espalier::detail::codegen::nvptx {
namespace {

std::uint64_t private_outputs_of(const gpu::Schedule& schedule) {
  const auto* along = std::get_if<gpu::Along>(&schedule);
  return along != nullptr ? along->private_outputs : 0;
}

} // namespace

Writes::Writes(const Context& context) : context_(context), builder_(context.builder) {
  for (const ir::Member& member : context.kernel.members) {
    for (std::size_t field = 0; field < member.outputs.size(); ++field) {
      const int output = member.outputs[field];
      if (output >= 0 && output < 64 && ((private_outputs_of(context.schedule) >> output) & 1U) != 0)
        make_copy(member, field);
    }
  }
  if (!copies_.empty()) barrier(builder_);
}

void Writes::make_copy(const ir::Member& member, std::size_t field) {
  const ir::Program& program = context_.kernel.program;
  const int output = member.outputs[field];
  const ir::Id element = member.operation.elements[field];
  const Type type = program[element].type;
  const Op op = simple_operator(program, member.operation, field).value();
  const bool is_sum = adds_floats_plainly(program, member.operation, field);
  // Shared memory has a native atomic addition only for 32 bits, which is enough for a count within one thread block.
  const bool counts = op == Op::add && is_integer(type) && program.constant_value(element) == Bits{1};
  const Type cell = counts ? Type::u32 : is_sum ? Type::f64 : type;
  const Copy copy{.cells = shared_array(builder_, cell, gpu::private_copy_bytes / size_of(is_sum ? cell : type)),
                  .op = op,
                  .identity = builder_.constant(cell, ir::identity_of(op, cell)),
                  .destination = context_.frame.output(output, type),
                  .wide_parts = is_sum ? wide_parts(type) : 0};
  const Lanes size = builder_.times(context_.frame.output_size(output), builder_.integer(std::max(copy.wide_parts, 1)));
  builder_.for_range(thread_number(builder_), size, gpu::block_threads,
                     [&](Lanes k) { builder_.store(copy.cells, k, copy.identity); });
  copies_.emplace(output, copy);
}

void Writes::each_cell(int output, const std::function<void(Lanes)>& body) const {
  builder_.for_range(thread_number(builder_), context_.frame.output_size(output), gpu::block_threads, body);
}

Lanes Writes::update(Op op, Pointer array, Lanes at, Lanes value) const {
  const Lanes operand = builder_.convert(value, array.type);
  return update_atomically(builder_, array, at, op, operand,
                           [&](Lanes old) { return builder_.apply(op, old, operand); });
}

void Writes::merge_copies() const {
  if (!copies_.empty()) barrier(builder_);
  for (const auto& [output, copy] : copies_) {
    each_cell(output, [&, number = output, &own = copy](Lanes k) {
      const Lanes value = builder_.load(own.cells, builder_.times(k, builder_.integer(std::max(own.wide_parts, 1))));
      builder_.when(builder_.apply(Op::not_equal, builder_.to_word(value), builder_.to_word(own.identity)), [&] {
        if (own.wide_parts > 0) {
          merge_sum(number, own, k);
        } else {
          update(own.op, own.destination, k, value);
        }
      });
    });
  }
}

/// Whatever the destination's own precision loses of a cell counts as a rounding error.
void Writes::merge_sum(int output, const Copy& copy, Lanes at) const {
  const Lanes first = builder_.times(at, builder_.integer(copy.wide_parts));
  const Lanes total = builder_.load(copy.cells, first);
  const Lanes head = builder_.convert(total, copy.destination.type);
  const Lanes rest = copy.wide_parts > 1 ? builder_.load(copy.cells, builder_.plus(first, 1))
                                         : builder_.minus(total, builder_.convert(head, Type::f64));
  const Lanes old = update(Op::add, copy.destination, at, head);
  const Lanes error = builder_.plus(rest, builder_.convert(rounding_error(builder_, old, head), Type::f64));
  const Lanes is_finite =
      builder_.less(builder_.apply(Op::abs, error), builder_.constant(Type::f64, to_bits(HUGE_VAL)));
  builder_.when(builder_.both(keeps_roundings(context_), is_finite),
                [&] { keep_rounding(context_, output, at, error); });
}

void Writes::keep_error(int output, Lanes at, Lanes old, Lanes value) const {
  const RoundingError error = error_of_update(builder_, old, value);
  builder_.rarely(builder_.both(keeps_roundings(context_), error.matters),
                  [&] { keep_rounding(context_, output, at, builder_.convert(error.size, Type::f64)); });
}

/// For a scatter whose operators are all simple, so that its fields do not depend on each other.
void Writes::update_field(const ir::Member& member, std::size_t field, Lanes at, Lanes value) const {
  const int output = member.outputs[field];
  const Op op = simple_operator(context_.kernel.program, member.operation, field).value();
  const bool is_sum = adds_floats_plainly(context_.kernel.program, member.operation, field);
  const auto copy = copies_.find(output);
  if (copy == copies_.end()) {
    const Lanes old = update(op, context_.frame.output(output, value.type), at, value);
    if (is_sum) keep_error(output, at, old, value);
  } else if (is_sum) {
    add_to_wide_cell(builder_, copy->second.cells, at, value,
                     [&](Pointer cells, Lanes place, Lanes part) { return update(op, cells, place, part); });
  } else {
    update(op, copy->second.cells, at, value);
  }
}

// Atomic instructions on shared memory are quick enough as they are. A thread that waits for the others might wait for
// one that loops forever on the placeholder of a failure. An operator that checks or prints must see each update.
bool Writes::combines_in_warp(const ir::Member& member) const {
  const auto is_used = [&](ir::Id index) { return operator_uses(context_.kernel.program, member.operation, index); };
  const auto checks = [&](ir::Id id) { return context_.kernel.program.may_raise(id); };
  return !context_.kernel.traits.loops && std::ranges::none_of(member.operation.combiner().combined, checks) &&
         std::ranges::none_of(context_.kernel.indices, is_used) &&
         std::ranges::none_of(member.outputs, [&](int output) { return copies_.contains(output); }) &&
         !member.operation.as<ir::Scatter>().is_injective;
}

void Writes::emit(ir::Phase phase, bool has_whole_warp) const {
  emit_writes(context_.emitter, phase, [&](const ir::Member& member, Lanes active) {
    const ir::Operation& scatter = member.operation;
    context_.emitter(body_of(scatter));
    for (int lane = 0; lane < context_.emitter.lanes(); ++lane) {
      const auto own = [&](ir::Id id) { return builder_.lane(context_.emitter(id), builder_.integer(lane)); };
      Update update{.is_active = builder_.lane(active, builder_.integer(lane)),
                    .target = own(positions_of(scatter)[0]),
                    .values = {}};
      std::ranges::transform(scatter.elements, std::back_inserter(update.values), own);
      if (has_whole_warp && combines_in_warp(member)) {
        update = combined_in_warp(builder_, update, [&](const Total& a, const Total& b) {
          return scattered(context_.frame, scatter, own, a, b);
        });
      }
      builder_.when(update.is_active, [&] { scatter_one(member, update.target, update.values, own); });
    }
  });
}

void Writes::scatter_one(const ir::Member& member, Lanes at, const Total& values,
                         const std::function<Lanes(ir::Id)>& own) const {
  const ir::Operation& scatter = member.operation;
  std::vector<Pointer> destination;
  for (std::size_t field = 0; field < values.size(); ++field)
    destination.push_back(context_.frame.output(member.outputs[field], values[field].type));
  const auto updated = [&](const std::vector<Lanes>& old) {
    return scattered(context_.frame, scatter, own, old, values);
  };
  if (has_identities(context_.kernel.program, scatter)) {
    for (std::size_t field = 0; field < values.size(); ++field) update_field(member, field, at, values[field]);
  } else if (values.size() == 1) {
    update_atomically(builder_, destination[0], at, std::nullopt, values[0],
                      [&](Lanes old) { return updated({old})[0]; });
  } else {
    const Lanes stripe = builder_.apply(Op::bit_and, at, builder_.integer(lock_count - 1));
    with_lock(builder_, builder_.pointer(context_.frame.header(frame::locks), Type::u32), stripe, [&] {
      const TotalArray cells(builder_, destination);
      const Total old = cells.load(at);
      cells.store(at, updated(old));
      for (std::size_t field = 0; field < values.size(); ++field) {
        if (adds_floats_plainly(context_.kernel.program, scatter, field))
          keep_error(member.outputs[field], at, old[field], values[field]);
      }
    });
  }
}

} // namespace espalier::detail::codegen::nvptx
