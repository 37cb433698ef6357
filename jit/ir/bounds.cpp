#include "ir/bounds.hpp"

#include "ir/rewrite.hpp"

#include <algorithm>

namespace espalier::detail::ir {
namespace {

// Bounds are summed in wrapping arithmetic, which is exact while coefficients and constants stay below these limits.
constexpr std::int64_t largest_coefficient = std::int64_t{1} << 16;
constexpr std::int64_t largest_constant = std::int64_t{1} << 40;
constexpr int deepest_proof = 4;
constexpr int most_eliminated = 6;

bool non_negative_within(const Program& program, Id value, int depth) {
  const Instruction& instruction = program[value];
  if (!is_signed(instruction.type) || instruction.is<Index>() || is_size(instruction)) return true;
  if (const std::optional<Bits> constant = program.constant_value(value))
    return from_bits<std::int64_t>(*constant) >= 0;
  if (depth == 0) return false;
  const auto holds = [&](Id operand) { return non_negative_within(program, operand, depth - 1); };
  if (const std::optional<Select> choice = instruction.select())
    return holds(choice->if_true) && holds(choice->if_false);
  if (const std::optional<Id> narrow = instruction.unary(Op::cast)) {
    const Type from = program[*narrow].type;
    return !is_floating(from) && size_of(from) < size_of(instruction.type) && holds(*narrow);
  }
  const std::optional<Binary> binary = instruction.binary();
  if (!binary) return false;
  switch (binary->op) {
  case Op::max:
  case Op::bit_and: return holds(binary->left) || holds(binary->right);
  case Op::min:
  case Op::divide: return holds(binary->left) && holds(binary->right);
  case Op::modulo:
  case Op::shift_right: return holds(binary->left);
  default: return false;
  }
}

bool is_small(const Polynomial& polynomial) {
  return std::ranges::all_of(polynomial, [](const auto& term) {
    const std::int64_t limit = term.first.empty() ? largest_constant : largest_coefficient;
    return from_bits<std::int64_t>(term.second) < limit && from_bits<std::int64_t>(term.second) > -limit;
  });
}

bool has_no_negative_term(const Program& program, const Polynomial& polynomial) {
  return std::ranges::all_of(polynomial, [&](const auto& term) {
    return from_bits<std::int64_t>(term.second) > 0 && term.first.size() <= 1 &&
           std::ranges::all_of(term.first, [&](Id factor) { return is_non_negative(program, factor); });
  });
}

/// The extent of an index, ignoring each `select` between that extent and 0. This is still an upper bound, because an
/// index over an extent of 0 takes no values.
Id bound_of(const Program& program, Id index) {
  Id extent = program.extent_of(index);
  while (const std::optional<Select> choice = program[extent].select()) {
    const bool first_is_zero = program.constant_value(choice->if_true) == Bits{0};
    if (!first_is_zero && program.constant_value(choice->if_false) != Bits{0}) break;
    extent = first_is_zero ? choice->if_false : choice->if_true;
  }
  return extent;
}

/// The largest value of a factor that is known not to be negative, if its instruction shows one.
std::optional<Polynomial> largest_value(const Program& program, Id factor) {
  const Instruction& instruction = program[factor];
  if (instruction.is<Index>()) return add_scaled(expand(program, program.extent_of(factor)), {{Ids{}, 1}}, -1);
  if (const std::optional<Id> narrow = instruction.unary(Op::cast)) {
    const Type from = program[*narrow].type;
    if (is_signed(from) || size_of(from) >= 4) return std::nullopt;
    return Polynomial{{Ids{}, from == Type::boolean ? 1 : (Bits{1} << width_of(from)) - 1}};
  }
  const std::optional<Binary> binary = instruction.binary();
  const Bits limit = binary ? program.constant_value(binary->right).value_or(0) : 0;
  if (from_bits<std::int64_t>(limit) <= 1) return std::nullopt;
  if (instruction.is(Op::bit_and)) return Polynomial{{Ids{}, limit}};
  if (instruction.is(Op::modulo) && is_non_negative(program, factor)) return Polynomial{{Ids{}, limit - 1}};
  return std::nullopt;
}

/// Like `bound_of`, and also ignores a `max` with 0. It stops at an extent that is a term of `sum`, so that this
/// cancels.
Id plainest_bound(const Program& program, Id index, const Polynomial& sum) {
  Id extent = program.extent_of(index);
  while (!sum.contains(Ids{extent})) {
    const std::optional<Select> choice = program[extent].select();
    const std::optional<Binary> larger = program[extent].binary(Op::max);
    if (choice && program.constant_value(choice->if_true) == Bits{0}) {
      extent = choice->if_false;
    } else if (larger && program.constant_value(larger->right) == Bits{0}) {
      extent = larger->left;
    } else {
      break;
    }
  }
  return extent;
}

/// Proves that a sum is not negative by eliminating its indices from the innermost out, as Fourier and Motzkin do. The
/// extent of an inner index may use the outer ones, whose terms then cancel.
bool is_never_negative(const Program& program, Polynomial sum) {
  for (int step = 0; step < most_eliminated && is_small(sum); ++step) {
    std::optional<Id> innermost;
    for (const auto& [factors, coefficient] : sum) {
      if (factors.size() == 1 && program[factors[0]].is<Index>() && from_bits<std::int64_t>(coefficient) < 0)
        innermost = factors[0];
    }
    if (!innermost) return has_no_negative_term(program, sum);
    const auto coefficient = from_bits<std::int64_t>(sum.extract(Ids{*innermost}).mapped());
    const Polynomial last = add_scaled(expand(program, plainest_bound(program, *innermost, sum)), {{Ids{}, 1}}, -1);
    if (!is_small(last)) return false;
    sum = add_scaled(std::move(sum), last, coefficient);
  }
  return false;
}

bool has_inner_index(const Program& program, const Polynomial& sum) {
  return !factors_of(sum, [&](Id factor) {
            return program[factor].is<Index>() && program.varies(program.extent_of(factor));
          }).empty();
}

/// Whether `value` is `min(x, extent - 1)` for an `x` that is not negative. It must use an index over that extent,
/// which shows that the extent is not 0.
bool is_clamped(const Program& program, Id value, Id extent) {
  const std::optional<Binary> least = program[value].binary(Op::min);
  const auto spans_extent = [&](Id id) { return program[id].is<Index>() && program.extent_of(id) == extent; };
  const auto clamps = [&](Id last, Id other) {
    return is_last_index(program, last, extent) && is_non_negative(program, other);
  };
  return least && std::ranges::any_of(program.free_variables(value), spans_extent) &&
         (clamps(least->left, least->right) || clamps(least->right, least->left));
}

/// Whether a sum is positive for large enough extents.
std::optional<bool> is_usually_positive(Polynomial sum) {
  if (const std::optional<std::int64_t> constant = constant_of(sum)) return *constant > 0;
  sum.erase(Ids{});
  const auto rising =
      std::ranges::count_if(sum, [](const auto& term) { return from_bits<std::int64_t>(term.second) > 0; });
  return rising == 0 || rising == std::ssize(sum) ? std::optional(rising > 0) : std::nullopt;
}

Polynomial usual_value(const Program& program, Id value, int depth) {
  Polynomial sum;
  for (const auto& [factors, coefficient] : expand(program, value)) {
    Polynomial term{{factors, 1}};
    const Instruction& only = program[factors.size() == 1 && depth > 0 ? factors[0] : Program::no];
    if (const std::optional<Select> choice = only.select()) {
      if (program.constant_value(choice->if_true) == Bits{0}) term = usual_value(program, choice->if_false, depth - 1);
      if (program.constant_value(choice->if_false) == Bits{0}) term = usual_value(program, choice->if_true, depth - 1);
    } else if (const std::optional<Binary> pair = only.binary(); pair && is_one_of(pair->op, Op::min, Op::max)) {
      const Polynomial left = usual_value(program, pair->left, depth - 1);
      const Polynomial right = usual_value(program, pair->right, depth - 1);
      if (const std::optional<bool> is_more = is_usually_positive(add_scaled(left, right, -1)))
        term = *is_more == (pair->op == Op::max) ? left : right;
    }
    sum = add_scaled(std::move(sum), term, from_bits<std::int64_t>(coefficient));
  }
  return sum;
}

Ids conjuncts_of(const Program& program, Id condition) {
  Ids conjuncts;
  visit(program, {condition}, [&](Id id) {
    if (!program[id].is(Op::bit_and) && id != Program::yes) conjuncts.push_back(id);
    return program[id].is(Op::bit_and);
  });
  std::ranges::sort(conjuncts);
  return conjuncts;
}

} // namespace

bool implies(const Program& program, Id premise, Id conclusion) {
  return std::ranges::includes(conjuncts_of(program, premise), conjuncts_of(program, conclusion));
}

std::optional<std::int64_t> usual_shortfall(const Program& program, Id value, Id extent) {
  constexpr int deepest_clamp = 8;
  return constant_of(
      add_scaled(usual_value(program, extent, deepest_clamp), usual_value(program, value, deepest_clamp), -1));
}

bool is_non_negative(const Program& program, Id value) { return non_negative_within(program, value, deepest_proof); }

bool is_valid_extent(const Program& program, Id value) {
  if (program[value].type != Type::i64 || !program.varies(value)) return false;
  const Polynomial terms = expand(program, value);
  return has_inner_index(program, terms) && is_never_negative(program, terms);
}

// Interval arithmetic on the polynomial: `lowest` is a lower bound of the value, and `room` is a lower bound of `extent
// - 1 - value`. The value is inside if neither can be negative.
bool is_inside(const Program& program, Id value, Id extent) {
  if (program[value].type != Type::i64) return false;
  if (program[value].is<Index>() && (program.extent_of(value) == extent || bound_of(program, value) == extent))
    return true;
  if (is_clamped(program, value, extent)) return true;
  const Polynomial terms = expand(program, value);
  Polynomial lowest;
  Polynomial room = add_scaled(expand(program, extent), {{Ids{}, 1}}, -1);
  if (!is_small(terms) || !is_small(room)) return false;
  if (has_inner_index(program, terms) && is_never_negative(program, terms) &&
      is_never_negative(program, add_scaled(room, terms, -1)))
    return true;
  for (const auto& [factors, number] : terms) {
    const auto coefficient = from_bits<std::int64_t>(number);
    const std::optional<Polynomial> largest = factors.size() == 1 ? largest_value(program, factors[0]) : std::nullopt;
    if (largest && !is_small(*largest)) return false;
    const Polynomial term = largest.value_or(Polynomial{{factors, 1}});
    if (!largest || coefficient < 0) lowest = add_scaled(lowest, term, coefficient);
    if (!largest || coefficient > 0) room = add_scaled(room, term, -coefficient);
  }
  return has_no_negative_term(program, lowest) && has_no_negative_term(program, room);
}

} // namespace espalier::detail::ir
