#include "ir/kernel.hpp"

#include "ir/rewrite.hpp"

#include <algorithm>

namespace espalier::detail::ir {

void specialize(Kernel& kernel, const Pins& pins) {
  kernel.is_specialized = !pins.empty();
  for (Id id = 0; id < kernel.program.size(); ++id) {
    if (kernel.program[id].code != Code::parameter) continue;
    const auto pin = std::ranges::find(pins, kernel.program[id].number, &Pin::scalar);
    if (pin != pins.end()) kernel.program.make_constant(id, pin->value);
  }
}

bool may_repeat_stores(const Kernel& kernel) { return kernel.traits.line_words == 0; }

bool is_repeatable(const Kernel& kernel) {
  return may_repeat_stores(kernel) && std::ranges::all_of(kernel.members, [&](const Member& member) {
           const Operation& operation = member.operation;
           if (operation.code != Code::fold) return operation.code == Code::generate;
           const std::optional<Op> op = simple_operator(kernel.program, operation, 0);
           return operation.marks.commutative && operation.elements.size() == 1 &&
                  (op == Op::min || op == Op::max || op == Op::bit_and || op == Op::bit_or);
         });
}

bool only_stores(const Kernel& kernel) {
  return std::ranges::all_of(kernel.members,
                             [](const Member& member) { return member.operation.code == Code::generate; });
}

bool uses_partial(const Program& program, Id root) {
  bool found = false;
  visit(program, {root}, [&](Id id) {
    found = found || program[id].code == Code::partial;
    return !found && program.needs_work(id);
  });
  return found;
}

std::optional<Id> byte_table_index(const Program& program, const Instruction& load) {
  if (load.code != Code::load || size_of(load.type) != 1 || load.operands[1] != Program::yes) return std::nullopt;
  const Instruction& position = program[load.operands[2]];
  const bool is_byte =
      position.code == Code::apply && position.op == Op::cast && program[position.operands[0]].type == Type::u8;
  return is_byte ? std::optional(position.operands[0]) : std::nullopt;
}

std::int64_t cost_of(const Program& program, Id id) {
  const Instruction& instruction = program[id];
  if (instruction.code == Code::sequence) return 256;
  if (instruction.code == Code::segment) return 8;
  if (instruction.code != Code::apply) return 0;
  if (is_math(instruction.op)) return 32;
  if (instruction.op == Op::cast && is_integer(instruction.type) && is_floating(program[instruction.operands[0]].type))
    return 6; // It saturates.
  const bool divides = instruction.op == Op::divide || instruction.op == Op::modulo || instruction.op == Op::sqrt;
  return divides ? 8 : 1;
}

} // namespace espalier::detail::ir
