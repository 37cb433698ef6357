#include "ir/kernel.hpp"

#include "ir/rewrite.hpp"

#include <algorithm>

namespace espalier::detail::ir {

void specialize(Kernel& kernel, const Pins& pins) {
  kernel.is_specialized = !pins.empty();
  for (Id id = 0; id < kernel.program.size(); ++id) {
    if (kernel.program[id].code != Code::parameter) continue;
    const auto pin = std::ranges::find(pins, kernel.program[id].as<Parameter>().slot, &Pin::scalar);
    if (pin != pins.end()) kernel.program.make_constant(id, pin->value);
  }
}

bool may_repeat_stores(const Kernel& kernel) { return kernel.traits.line_words == 0; }

bool is_repeatable(const Kernel& kernel) {
  return may_repeat_stores(kernel) && std::ranges::all_of(kernel.members, [&](const Member& member) {
           const Operation& operation = member.operation;
           if (operation.code() != Code::fold) return operation.code() == Code::generate;
           const std::optional<Op> op = simple_operator(kernel.program, operation, 0);
           return operation.combiner().is_commutative && operation.elements.size() == 1 &&
                  (op == Op::min || op == Op::max || op == Op::bit_and || op == Op::bit_or);
         });
}

bool only_stores(const Kernel& kernel) {
  return std::ranges::all_of(kernel.members,
                             [](const Member& member) { return member.operation.code() == Code::generate; });
}

std::optional<std::size_t> only_fold(const Kernel& kernel) {
  const auto is_early = [](const Member& member) { return member.phase != Phase::final; };
  const auto first = std::ranges::find_if(kernel.members, is_early);
  if (std::ranges::count_if(kernel.members, is_early) != 1 || !first->operation.is<Fold>()) return std::nullopt;
  return to_bits(first - kernel.members.begin());
}

std::optional<Contraction> contraction_of(const Kernel& kernel) {
  const std::optional<std::size_t> member = only_fold(kernel);
  if (!member) return std::nullopt;
  Operation fold = kernel.members[*member].operation;
  fold.indices = kernel.indices;
  const std::optional<ContractionAxes> axes = fold.as<Fold>().contraction;
  return axes ? split_contraction(kernel.program, fold, *axes) : std::nullopt;
}

// Adding +0 turns a total of -0 into +0, but so does an initial value of +0.
bool adds_nothing(const Program& program, const Operation& fold, std::size_t field, Id value) {
  const std::optional<Op> op = simple_operator(program, fold, field);
  const std::optional<Bits> constant = program.constant_value(value);
  if (!op || !constant) return false;
  const bool starts_at_zero = !fold.init().empty() && program.constant_value(fold.init()[field]) == Bits{0};
  return *constant == identity_of(*op, program[value].type) || (*op == Op::add && *constant == 0 && starts_at_zero);
}

bool uses_member_value(const Program& program, Id root) {
  bool found = false;
  visit(program, {root}, [&](Id id) {
    found = found || program[id].code == Code::member_value;
    return !found && program.needs_work(id);
  });
  return found;
}

std::optional<Id> byte_table_index(const Program& program, const Instruction& load) {
  if (!load.is<Load>() || size_of(load.type) != 1 || load.as<Load>().guard != Program::yes) return std::nullopt;
  const std::optional<Id> index = program[load.as<Load>().position].unary(Op::cast);
  return index && program[*index].type == Type::u8 ? index : std::nullopt;
}

std::int64_t cost_of(const Program& program, Id id) {
  const Instruction& instruction = program[id];
  if (is_sequential(instruction.code)) return 256;
  if (instruction.code == Code::row_of) return 8;
  const std::optional<Op> op = instruction.op();
  if (!op) return 0;
  if (is_math(*op)) return 32;
  // A cast from floating to integer saturates.
  if (const std::optional<Id> from = instruction.unary(Op::cast);
      from && is_integer(instruction.type) && is_floating(program[*from].type))
    return 6;
  return is_one_of(*op, Op::divide, Op::modulo, Op::sqrt) ? 8 : 1;
}

} // namespace espalier::detail::ir
