#include "ir/access.hpp"

#include "ir/halo.hpp"
#include "ir/polynomial.hpp"

#include <algorithm>
#include <cmath>

namespace espalier::detail::ir {
namespace {

// Bounds are summed in wrapping arithmetic, which is exact while coefficients and constants stay below these.
constexpr std::int64_t largest_coefficient = std::int64_t{1} << 16;
constexpr std::int64_t largest_constant = std::int64_t{1} << 40;
constexpr int deepest_proof = 4;
constexpr int deepest_motion = 12;

bool non_negative_within(const Program& program, Id value, int depth) {
  const Instruction& instruction = program[value];
  if (!is_signed(instruction.type) || instruction.marks.non_negative || instruction.code == Code::index) return true;
  if (instruction.code == Code::constant) return from_bits<std::int64_t>(instruction.number) >= 0;
  if (instruction.code != Code::apply || depth == 0) return false;
  const auto holds = [&](std::size_t k) { return non_negative_within(program, instruction.operands[k], depth - 1); };
  const Type from = program[instruction.operands[0]].type;
  switch (instruction.op) {
  case Op::max:
  case Op::bit_and: return holds(0) || holds(1);
  case Op::min:
  case Op::divide: return holds(0) && holds(1);
  case Op::modulo:
  case Op::shift_right: return holds(0);
  case Op::select: return holds(1) && holds(2);
  case Op::cast: return !is_floating(from) && size_of(from) < size_of(instruction.type) && holds(0);
  default: return false;
  }
}

bool is_small(const Polynomial& polynomial) {
  return std::ranges::all_of(polynomial, [](const auto& term) {
    const std::int64_t limit = term.first.empty() ? largest_constant : largest_coefficient;
    return from_bits<std::int64_t>(term.second) < limit && from_bits<std::int64_t>(term.second) > -limit;
  });
}

bool is_non_negative(const Program& program, const Polynomial& polynomial) {
  return std::ranges::all_of(polynomial, [&](const auto& term) {
    return from_bits<std::int64_t>(term.second) > 0 && term.first.size() <= 1 &&
           std::ranges::all_of(term.first, [&](Id factor) { return ir::is_non_negative(program, factor); });
  });
}

/// The extent of an index, with each `select` between it and 0 left out. An index over an extent of 0 takes no values.
Id bound_of(const Program& program, Id index) {
  Id extent = program[index].operands[0];
  while (is(program[extent], Op::select)) {
    const Ids& sides = program[extent].operands;
    const bool first_is_zero = program.constant_value(sides[1]) == Bits{0};
    if (!first_is_zero && program.constant_value(sides[2]) != Bits{0}) break;
    extent = sides[first_is_zero ? 2 : 1];
  }
  return extent;
}

/// The largest value of a factor that runs from 0 up, as far as its form shows.
std::optional<Polynomial> largest_value(const Program& program, Id factor) {
  const Instruction& instruction = program[factor];
  if (instruction.code == Code::index) return add_scaled(expand(program, instruction.operands[0]), {{Ids{}, 1}}, -1);
  if (instruction.code != Code::apply) return std::nullopt;
  const Instruction& last = program[instruction.operands.back()];
  if (instruction.op == Op::cast && !is_signed(last.type) && size_of(last.type) < 4) {
    return Polynomial{{Ids{}, last.type == Type::boolean ? 1 : (Bits{1} << width_of(last.type)) - 1}};
  }
  if (last.code != Code::constant || from_bits<std::int64_t>(last.number) <= 1) return std::nullopt;
  if (instruction.op == Op::bit_and) return Polynomial{{Ids{}, last.number}};
  if (instruction.op == Op::modulo && ir::is_non_negative(program, factor)) return Polynomial{{Ids{}, last.number - 1}};
  return std::nullopt;
}

/// Whether `value` is made of the indices by steps that lose none of them.
bool keeps_indices_apart(const Program& program, Id value, const Ids& indices, int depth) {
  return std::ranges::all_of(expand(program, value), [&](const auto& term) {
    return std::ranges::all_of(term.first, [&](Id factor) {
      const Instruction& instruction = program[factor];
      if (!program.varies(factor) || std::ranges::find(indices, factor) != indices.end()) return true;
      return instruction.code == Code::apply && (instruction.op == Op::wrap || instruction.marks.unravels) &&
             depth > 0 && keeps_indices_apart(program, instruction.operands[0], indices, depth - 1);
    });
  });
}

/// Whether `value` is `min(x, extent - 1)` for an `x` that is not negative. An index in it shows that there is an
/// element.
bool is_clamped(const Program& program, Id value, Id extent) {
  const Instruction& instruction = program[value];
  if (instruction.code != Code::apply || instruction.op != Op::min) return false;
  const auto spans_extent = [&](Id id) { return program[id].code == Code::index && program[id].operands[0] == extent; };
  const Ids& sides = instruction.operands;
  return std::ranges::any_of(program.free_variables(value), spans_extent) &&
         ((is_last_index(program, sides[0], extent) && ir::is_non_negative(program, sides[1])) ||
          (is_last_index(program, sides[1], extent) && ir::is_non_negative(program, sides[0])));
}

Motion motion_within(const Program& program, Id value, Id index, int depth);

Motion motion_of_factor(const Program& program, Id factor, Id index, int depth) {
  const Instruction& instruction = program[factor];
  if (instruction.code == Code::index) return factor == index ? Motion::follows : Motion::apart;
  if (instruction.code != Code::apply || instruction.operands.size() < 2 || depth == 0) return Motion::far;
  const Op op = instruction.op;
  const auto sides = std::span(instruction.operands).last(2);
  const auto of = [&](Id side) { return motion_within(program, side, index, depth - 1); };
  if (op == Op::wrap || op == Op::mirror || op == Op::divide || op == Op::shift_right)
    return program.varies(sides[1]) ? Motion::far : of(sides[0]);
  if (op != Op::select && op != Op::min && op != Op::max) return Motion::far;
  if (!program.varies(sides[0]) || !program.varies(sides[1])) return of(sides[program.varies(sides[0]) ? 0 : 1]);
  const Motion first = of(sides[0]);
  return first == of(sides[1]) ? first : Motion::far;
}

// A stride that is no constant counts as long. So `i * w + j` follows `i`, and `i + j * w` does not.
Motion motion_within(const Program& program, Id value, Id index, int depth) {
  constexpr double widest_window_step = 16;
  constexpr double unknown_stride = 1e18;
  std::optional<Id> leader;
  double leading_stride = 0;
  double other_stride = 0;
  for (const auto& [factors, coefficient] : expand(program, value)) {
    const auto varies = [&](Id factor) { return program.varies(factor); };
    const auto factor = std::ranges::find_if(factors, varies);
    if (factor == factors.end()) continue;
    const Motion motion =
        std::ranges::count_if(factors, varies) > 1 ? Motion::far : motion_of_factor(program, *factor, index, depth);
    if (motion == Motion::far || (motion == Motion::follows && leader.value_or(*factor) != *factor)) return Motion::far;
    if (motion == Motion::follows) leader = *factor;
    double& stride = motion == Motion::follows ? leading_stride : other_stride;
    stride = std::max(stride, factors.size() > 1 ? unknown_stride
                                                 : std::abs(static_cast<double>(from_bits<std::int64_t>(coefficient))));
  }
  if (!leader) return Motion::apart;
  return other_stride > widest_window_step * leading_stride ? Motion::far : Motion::follows;
}

} // namespace

Motion motion_of(const Program& program, Id value, Id index) {
  return motion_within(program, value, index, deepest_motion);
}

bool is_non_negative(const Program& program, Id value) { return non_negative_within(program, value, deepest_proof); }

bool is_inside(const Program& program, Id value, Id extent) {
  if (program[value].type != Type::i64) return false;
  if (program[value].code == Code::index &&
      (program[value].operands[0] == extent || bound_of(program, value) == extent))
    return true;
  if (is_clamped(program, value, extent)) return true;
  const Polynomial terms = expand(program, value);
  Polynomial lowest;
  Polynomial room = add_scaled(expand(program, extent), {{Ids{}, 1}}, -1);
  if (!is_small(terms) || !is_small(room)) return false;
  for (const auto& [factors, number] : terms) {
    const auto coefficient = from_bits<std::int64_t>(number);
    const std::optional<Polynomial> largest = factors.size() == 1 ? largest_value(program, factors[0]) : std::nullopt;
    if (largest && !is_small(*largest)) return false;
    const Polynomial term = largest.value_or(Polynomial{{factors, 1}});
    if (!largest || coefficient < 0) lowest = add_scaled(lowest, term, coefficient);
    if (!largest || coefficient > 0) room = add_scaled(room, term, -coefficient);
  }
  return is_non_negative(program, lowest) && is_non_negative(program, room);
}

Access classify(const Program& program, Id read, const Ids& indices) {
  const auto at = std::span(program[read].operands).subspan(2);
  if (std::ranges::equal(at, indices)) return Access::same_index;
  if (halo_of(program, read, indices)) return Access::offset;
  const auto is_used = [&](Id index) {
    return program.constant_value(program[index].operands[0]) == Bits{1} ||
           std::ranges::any_of(at, [&](Id value) { return program.uses(value, index); });
  };
  const auto is_affine = [&](Id value) { return keeps_indices_apart(program, value, indices, deepest_proof); };
  if (!std::ranges::all_of(indices, is_used) || !std::ranges::all_of(at, is_affine)) return Access::general;
  // Fewer indices than axes, as in `v[i + j]`, is a window: only a position such as `i * w + j` keeps them apart.
  const auto is_scaled = [&](Id value) {
    return std::ranges::count_if(expand(program, value), [&](const auto& term) {
             return term.first.size() == 1 && program[term.first[0]].code == Code::index &&
                    (term.second == 1 || term.second == ~Bits{0});
           }) <= 1;
  };
  return at.size() >= indices.size() || std::ranges::all_of(at, is_scaled) ? Access::affine : Access::general;
}

} // namespace espalier::detail::ir
