// Simplifies scalar operations by algebraic identities. A floating-point identity is used only if it keeps every bit.
#include "evaluate.hpp"
#include "ir/bounds.hpp"
#include "ir/builder.hpp"

#include <algorithm>

namespace espalier::detail::ir {
namespace {

bool has_operand(const Instruction& instruction, Op op, Id operand) {
  return instruction.is(op) && std::ranges::find(instruction.operands, operand) != instruction.operands.end();
}

std::optional<Id> fold_constants(Builder& builder, const Instruction& instruction) {
  std::array<Bits, 3> values{};
  for (std::size_t k = 0; const Id operand : instruction.operands) {
    const std::optional<Bits> value = builder.program().constant_value(operand);
    if (!value) return std::nullopt;
    values.at(k++) = *value;
  }
  const Type operand_type = builder[instruction.operands.front()].type;
  return builder.constant(instruction.type,
                          evaluate(*instruction.op(), instruction.type, operand_type, values[0], values[1], values[2]));
}

std::optional<Id> simplify_select(Builder& builder, Id condition, Id a, Id b) {
  if (a == b) return a;
  if (b == Program::no) return builder.both(condition, a);
  if (a == Program::yes) return builder.either(condition, b);
  if (const std::optional<Id> opposite = builder[condition].unary(Op::bit_not)) return builder.select(*opposite, b, a);
  if (const std::optional<Select> inner = builder[a].select(); inner && inner->condition == condition)
    return builder.select(condition, inner->if_true, b);
  if (const std::optional<Select> inner = builder[b].select(); inner && inner->condition == condition)
    return builder.select(condition, a, inner->if_false);
  return std::nullopt;
}

std::optional<Id> simplify_logic(const Builder& builder, Op op, Id a, Id b) {
  const Id decisive = op == Op::bit_and ? Program::no : Program::yes;
  if (b == Program::no || b == Program::yes) return b == decisive ? decisive : a;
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
    // A divisor that is `max(x, 1)` is never 0, so its check can go.
    if (const std::optional<Binary> safe = builder[a].binary(Op::max);
        zero && safe && program.constant_value(safe->right) == Bits{1})
      return Program::no;
    [[fallthrough]];
  case Op::less_equal: return when(a == b, Program::yes);
  case Op::not_equal: return when(a == b, Program::no);
  case Op::less:
    if (builder[a].code == Code::index && is_inside(program, a, b)) return Program::yes;
    return when(a == b || (zero && (is_non_negative(program, a) || is_valid_extent(program, a))), Program::no);
  case Op::inside: return when(is_inside(program, a, b), Program::yes);
  case Op::product_overflows: return when(zero || one, Program::no);
  default: return std::nullopt;
  }
}

std::optional<Id> find_identity(Builder& builder, const Instruction& instruction) {
  if (const std::optional<Select> choice = instruction.select())
    return simplify_select(builder, choice->condition, choice->if_true, choice->if_false);
  for (const Op conversion : {Op::cast, Op::bit_cast}) {
    const std::optional<Id> value = instruction.unary(conversion);
    if (value && builder[*value].type == instruction.type) return value;
  }
  if (const std::optional<Id> negated = instruction.unary(Op::bit_not)) return builder[*negated].unary(Op::bit_not);
  const std::optional<Binary> binary = instruction.binary();
  if (!binary || is_floating(builder[binary->left].type)) return std::nullopt;
  const auto [op, left, right] = *binary;
  const bool is_logic = builder[left].type == Type::boolean && is_one_of(op, Op::bit_and, Op::bit_or);
  return is_logic ? simplify_logic(builder, op, left, right) : simplify_integers(builder, op, left, right);
}

} // namespace

std::optional<Id> simplify_apply(Builder& builder, Instruction& instruction) {
  const Program& program = builder.program();
  Ids& operands = instruction.operands;
  const std::optional<Select> choice = instruction.select();
  if (choice && choice->condition == Program::yes) return choice->if_true;
  if (choice && choice->condition == Program::no) return choice->if_false;
  if (const std::optional<Id> folded = fold_constants(builder, instruction)) return folded;
  if (properties_of(*instruction.op()).commutes) {
    std::ranges::sort(operands, {}, [&](Id id) { return std::pair(program[id].code == Code::constant, id); });
  }
  // These two patterns come from shapes and from fault flags. They can go even if an operand may raise, because the
  // arrays that they describe keep their own faults.
  const std::optional<Binary> equal = instruction.binary(Op::equal);
  if (equal && equal->left == equal->right && is_size(program[equal->left])) return Program::yes;
  if (choice && choice->if_true == Program::no && choice->if_false == Program::no) return Program::no;
  const std::optional<Id> simpler = find_identity(builder, instruction);
  // `x * 0` must keep its dependence on `x` if computing `x` can fail or print.
  if (std::ranges::any_of(operands, [&](Id id) { return id != simpler && program.prints_itself(id); }))
    return std::nullopt;
  const auto may_raise = [&](Id id) { return program.may_raise(id); };
  return simpler && (may_raise(*simpler) || std::ranges::none_of(operands, may_raise)) ? simpler : std::nullopt;
}

} // namespace espalier::detail::ir
