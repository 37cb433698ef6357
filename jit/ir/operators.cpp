#include "ir/operators.hpp"

#include "ir/rewrite.hpp"

#include <algorithm>
#include <limits>

namespace espalier::detail::ir {

std::optional<Op> simple_operator(const Program& program, const Operation& operation, std::size_t field) {
  const Combiner& combiner = operation.combiner();
  if (combiner.combined.empty()) return std::nullopt;
  const std::optional<Binary> combined = program[combiner.combined[field]].binary();
  const bool is_simple =
      combined &&
      is_one_of(combined->op, Op::add, Op::multiply, Op::min, Op::max, Op::bit_and, Op::bit_or, Op::bit_xor) &&
      std::minmax(combined->left, combined->right) == std::minmax(combiner.left[field], combiner.right[field]);
  return is_simple ? std::optional(combined->op) : std::nullopt;
}

Bits identity_of(Op op, Type type) {
  return with_type(type, [op]<class T>(T) {
    using Limits = std::numeric_limits<T>;
    if constexpr (std::is_floating_point_v<T>) {
      if (op == Op::min || op == Op::max) return to_bits(op == Op::min ? Limits::infinity() : -Limits::infinity());
      return to_bits(op == Op::add ? -T{0} : T{1});
    } else {
      if (op == Op::min || op == Op::max) return to_bits(op == Op::min ? Limits::max() : Limits::min());
      return op == Op::bit_and ? to_bits(static_cast<T>(-1)) : to_bits(op == Op::multiply);
    }
  });
}

bool adds_floats_plainly(const Program& program, const Operation& operation, std::size_t field) {
  return is_floating(program[operation.elements[field]].type) && simple_operator(program, operation, field) == Op::add;
}

bool has_identities(const Program& program, const Operation& operation) {
  for (std::size_t field = 0; field < operation.elements.size(); ++field) {
    if (!simple_operator(program, operation, field)) return false;
  }
  return true;
}

std::optional<bool> deciding_value(const Program& program, const Operation& operation, const Ids& variables) {
  const auto has_effect = [&](Id id) {
    for (auto check = program[id].match<Raise>();
         check && !check->only_prints && !program.uses_any(check->flag, variables); check = program[id].match<Raise>())
      id = check->value;
    return program.raises_itself(id) || program.prints_itself(id);
  };
  if (!operation.is<Fold>() || program[operation.elements[0]].type != Type::boolean ||
      std::ranges::any_of(body_of(operation), has_effect))
    return std::nullopt;
  const std::optional<Op> op =
      operation.elements.size() == 1 ? simple_operator(program, operation, 0) : operation.combiner().extreme;
  if (is_one_of(op, Op::bit_or, Op::max)) return true;
  return is_one_of(op, Op::bit_and, Op::min) ? std::optional(false) : std::nullopt;
}

bool is_plain_arithmetic(const Program& program, const Combiner& combiner) {
  const Ids operands = join(combiner.left, combiner.right);
  bool is_plain = true;
  visit(program, combiner.combined, [&](Id id) {
    if (!program.uses_any(id, operands)) return false;
    return is_plain = is_plain && is_one_of(program[id].code, Code::apply, Code::variable);
  });
  return is_plain;
}

Operation with_operator(Builder builder, Operation scatter) {
  Combiner& combiner = scatter.as<Scatter>().combiner;
  if (!combiner.combined.empty()) return scatter;
  combiner.left = builder.variables(scatter.elements);
  combiner.combined = combiner.right = builder.variables(scatter.elements);
  return scatter;
}

} // namespace espalier::detail::ir
