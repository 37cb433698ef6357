#include "codegen/nvptx/roundings.hpp"

#include "codegen/nvptx/primitives.hpp"

namespace espalier::detail::codegen::nvptx {
namespace {

struct RoundingTable {
  Type type; ///< Of the output.
  Pointer errors;
  Pointer keys; ///< One more than the position that a slot stands for, or 0 if it is free.
  Lanes is_hashed;
};

/// By output.
std::map<int, RoundingTable> rounding_tables(const Context& context) {
  Builder& builder = context.builder;
  const ir::Program& program = context.kernel.program;
  std::map<int, Type> sums;
  for (const ir::Member& member : context.kernel.members) {
    const ir::Operation& scatter = member.operation;
    for (std::size_t field = 0; field < member.outputs.size() && scatter.code() == ir::Code::scatter; ++field) {
      if (adds_floats_plainly(program, scatter, field))
        sums.emplace(member.outputs[field], program[scatter.elements[field]].type);
    }
  }
  const Lanes slots = context.frame.header(gpu::word::rounding_slots);
  const auto column = [&](std::int64_t number, Type type) {
    return builder.advanced(builder.pointer(context.frame.header(gpu::word::roundings), type),
                            builder.times(slots, builder.integer(number)));
  };
  std::map<int, RoundingTable> tables;
  for (const auto& [output, type] : sums) {
    tables.emplace(output, RoundingTable{.type = type,
                                         .errors = column(std::ssize(tables), Type::f64),
                                         .keys = column(std::ssize(sums) + std::ssize(tables), Type::i64),
                                         .is_hashed = builder.less(slots, context.frame.output_size(output))});
  }
  return tables;
}

} // namespace

Lanes keeps_roundings(const Context& context) {
  return context.builder.convert(context.frame.header(gpu::word::roundings), Type::boolean);
}

void keep_rounding(const Context& context, int output, Lanes at, Lanes error) {
  Builder& builder = context.builder;
  const RoundingTable table = rounding_tables(context).at(output);
  const Variable slot = builder.variable(at);
  builder.when(table.is_hashed, [&] {
    const Lanes mask = builder.plus(context.frame.header(gpu::word::rounding_slots), -1);
    const auto move_to = [&](Lanes place) { builder.set(slot, builder.apply(Op::bit_and, place, mask)); };
    const Lanes key = builder.plus(at, 1);
    const Lanes mixed =
        builder.times(builder.convert(key, Type::u64), builder.constant(Type::u64, 0x9e3779b97f4a7c15U));
    move_to(builder.convert(builder.apply(Op::shift_right, mixed, builder.constant(Type::u64, 28)), Type::i64));
    const auto is_anothers = [&] {
      const Lanes seen = compare_and_swap(builder, table.keys, builder.get(slot), builder.integer(0), key);
      return builder.both(builder.convert(seen, Type::boolean), builder.apply(Op::not_equal, seen, key));
    };
    builder.loop(is_anothers, [&] { move_to(builder.plus(builder.get(slot), 1)); });
  });
  builder.fetch_and(Op::add, table.errors, builder.get(slot), error);
}

void emit_roundings(const Context& context) {
  Builder& builder = context.builder;
  const Lanes slot = Team(builder, 1).number();
  builder.when(builder.less(slot, context.frame.header(gpu::word::rounding_slots)), [&] {
    for (const auto& entry : rounding_tables(context)) {
      const RoundingTable& table = entry.second;
      const Lanes error = builder.load(table.errors, slot);
      builder.when(builder.convert(error, Type::boolean), [&] {
        const Variable at = builder.variable(slot);
        builder.when(table.is_hashed, [&] { builder.set(at, builder.plus(builder.load(table.keys, slot), -1)); });
        const Pointer output = context.frame.output(entry.first, table.type);
        const Lanes sum = builder.plus(builder.convert(builder.load(output, builder.get(at)), Type::f64), error);
        builder.store(output, builder.get(at), builder.convert(sum, table.type));
      });
    }
  });
}

} // namespace espalier::detail::codegen::nvptx
