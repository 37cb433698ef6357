// Identities of scalar operations. None holds for floating numbers unless it keeps every bit.
#include "evaluate.hpp"
#include "ir/access.hpp"
#include "ir/builder.hpp"

#include <algorithm>

namespace espalier::detail::ir {
namespace {

bool commutes(Op op) {
  return op == Op::add || op == Op::multiply || op == Op::min || op == Op::max || op == Op::bit_and ||
         op == Op::bit_or || op == Op::bit_xor || op == Op::equal || op == Op::not_equal;
}

bool has_operand(const Instruction& instruction, Op op, Id operand) {
  return is(instruction, op) && std::ranges::find(instruction.operands, operand) != instruction.operands.end();
}

std::optional<Id> fold_constants(Builder& builder, const Instruction& instruction) {
  std::array<Bits, 3> values{};
  for (std::size_t k = 0; k < instruction.operands.size(); ++k) {
    const std::optional<Bits> value = builder.program().constant_value(instruction.operands[k]);
    if (!value) return std::nullopt;
    values.at(k) = *value;
  }
  return builder.constant(instruction.type,
                          evaluate(instruction.op, instruction.type, builder[instruction.operands[0]].type, values[0],
                                   values[1], values[2]));
}

std::optional<Id> simplify_select(Builder& builder, Id condition, Id a, Id b) {
  if (a == b) return a;
  if (b == Program::no) return builder.both(condition, a);
  if (a == Program::yes) return builder.either(condition, b);
  if (is(builder[condition], Op::bit_not)) return builder.select(builder[condition].operands[0], b, a);
  if (is(builder[a], Op::select) && builder[a].operands[0] == condition)
    return builder.select(condition, builder[a].operands[1], b);
  if (is(builder[b], Op::select) && builder[b].operands[0] == condition)
    return builder.select(condition, a, builder[b].operands[2]);
  return std::nullopt;
}

std::optional<Id> simplify_logic(const Builder& builder, Op op, Id a, Id b) {
  const Id decisive = op == Op::bit_and ? Program::no : Program::yes;
  if (b <= Program::yes) return b == decisive ? decisive : a;
  if (has_operand(builder[a], Op::bit_not, b) || has_operand(builder[b], Op::bit_not, a)) return decisive;
  if (a == b || has_operand(builder[a], op, b)) return a;
  return has_operand(builder[b], op, a) ? std::optional(b) : std::nullopt;
}

std::optional<Id> simplify_integers(Builder& builder, Op op, Id a, Id b) {
  const Program& program = builder.program();
  const bool zero = program.constant_value(b) == Bits{0};
  const bool one = program.constant_value(b) == Bits{1};
  const auto when = [](bool condition, Id result) { return condition ? std::optional(result) : std::nullopt; };
  switch (op) {
  case Op::add:
  case Op::bit_or:
  case Op::bit_xor:
  case Op::shift_left:
  case Op::shift_right: return when(zero, a);
  case Op::subtract: return a == b ? builder.constant(builder[a].type, 0) : when(zero, a);
  case Op::multiply: return zero ? b : when(one, a);
  case Op::divide: return when(one, a);
  case Op::min: return zero && is_non_negative(program, a) ? b : when(a == b, a);
  case Op::max: return when(a == b || (zero && is_non_negative(program, a)), a);
  case Op::equal:
    // A divisor that was made safe cannot fail.
    if (zero && is(builder[a], Op::max) && program.constant_value(builder[a].operands[1]) == Bits{1})
      return Program::no;
    [[fallthrough]];
  case Op::less_equal: return when(a == b, Program::yes);
  case Op::not_equal: return when(a == b, Program::no);
  case Op::less:
    if (builder[a].code == Code::index && is_inside(program, a, b)) return Program::yes;
    return when(a == b || (zero && is_non_negative(program, a)), Program::no);
  case Op::inside: return when(is_inside(program, a, b), Program::yes);
  case Op::product_overflows: return when(zero || one, Program::no);
  default: return std::nullopt;
  }
}

std::optional<Id> find_identity(Builder& builder, const Instruction& instruction) {
  const Ids& operands = instruction.operands;
  const Instruction& first = builder[operands[0]];
  if (instruction.op == Op::select) return simplify_select(builder, operands[0], operands[1], operands[2]);
  if ((instruction.op == Op::cast || instruction.op == Op::bit_cast) && first.type == instruction.type)
    return operands[0];
  if (instruction.op == Op::bit_not && is(first, Op::bit_not)) return first.operands[0];
  if (operands.size() != 2 || is_floating(first.type)) return std::nullopt;
  if (first.type == Type::boolean && (instruction.op == Op::bit_and || instruction.op == Op::bit_or)) {
    return simplify_logic(builder, instruction.op, operands[0], operands[1]);
  }
  return simplify_integers(builder, instruction.op, operands[0], operands[1]);
}

} // namespace

std::optional<Id> simplify_apply(Builder& builder, Instruction& instruction) {
  const Program& program = builder.program();
  Ids& operands = instruction.operands;
  if (instruction.op == Op::select && operands[0] <= Program::yes) return operands[operands[0] == Program::yes ? 1 : 2];
  if (const std::optional<Id> folded = fold_constants(builder, instruction)) return folded;
  if (commutes(instruction.op)) {
    std::ranges::sort(operands, {}, [&](Id id) { return std::pair(program[id].code == Code::constant, id); });
  }
  // These arise from shapes and from failure flags, and the arrays that they are about keep their own failures.
  if (instruction.op == Op::equal && operands[0] == operands[1] && program[operands[0]].marks.non_negative)
    return Program::yes;
  if (instruction.op == Op::select && operands[1] == Program::no && operands[2] == Program::no) return Program::no;
  const std::optional<Id> simpler = find_identity(builder, instruction);
  // `x * 0` still depends on `x`, if that can fail or print.
  if (std::ranges::any_of(operands, [&](Id id) { return id != simpler && program.prints_itself(id); }))
    return std::nullopt;
  const auto may_raise = [&](Id id) { return program.may_raise(id); };
  return simpler && (may_raise(*simpler) || std::ranges::none_of(operands, may_raise)) ? simpler : std::nullopt;
}

} // namespace espalier::detail::ir
