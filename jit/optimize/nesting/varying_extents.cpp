#include "optimize/nesting/varying_extents.hpp"

#include "ir/bounds.hpp"

#include <algorithm>

namespace espalier::detail::ir {
namespace {

constexpr int most_opened_factors = 16;
// A few terms below the first limit cannot overflow their sum. The second stands for any bound that might have.
constexpr std::int64_t largest_term = std::int64_t{1} << 56, no_bound = std::int64_t{1} << 62;

/// Whether a bound of `min(varying, cap)` may come from `cap`.
enum class Caps : std::uint8_t { ignored, used };

/// The two values of which `id` is one, if it is a minimum, a maximum or a choice of 0.
std::optional<std::pair<Id, Id>> alternatives_of(const Program& program, Id id) {
  const auto is_zero = [&](Id value) { return program.constant_value(value) == Bits{0}; };
  if (const std::optional<Select> choice = program[id].select();
      choice && (is_zero(choice->if_true) || is_zero(choice->if_false)))
    return std::pair(choice->if_true, choice->if_false);
  const std::optional<Binary> pair = program[id].binary();
  return pair && is_one_of(pair->op, Op::min, Op::max) ? std::optional(std::pair(pair->left, pair->right))
                                                       : std::nullopt;
}

/// The varying terms of `value` where no clamp applies, as if all numbers in the source were 1. Each number is a
/// literal of its own, so otherwise the bounds of `Range{2 * i, 2 * i + 3}` would not cancel.
Polynomial unclamped(const Program& program, Id value, int depth) {
  Polynomial sum;
  for (const auto& [all_factors, coefficient] : expand(program, value)) {
    Ids factors = all_factors;
    std::erase_if(factors, [&](Id factor) { return program[factor].is<Literal>(); });
    if (std::ranges::none_of(factors, [&](Id factor) { return program.varies(factor); })) continue;
    Polynomial term{{factors, 1}};
    if (const auto both = factors.size() == 1 && depth > 0 ? alternatives_of(program, factors[0]) : std::nullopt) {
      const Polynomial first = unclamped(program, both->first, depth - 1);
      const Polynomial second = unclamped(program, both->second, depth - 1);
      if (!program.varies(both->first) || first == second)
        term = second;
      else if (!program.varies(both->second))
        term = first;
    }
    sum = add_scaled(std::move(sum), term, from_bits<std::int64_t>(coefficient));
  }
  return sum;
}

/// The value of a sum that does not vary, or `no_bound` if it may overflow, as the width of a vast window does.
Id without_overflow(Builder builder, const Polynomial& sum) {
  const Program& program = builder.program();
  Id fits = Program::yes;
  const bool has_one_term = sum.size() - sum.count({}) == 1;
  for (const auto& [factors, coefficient] : sum) {
    if (has_one_term && factors.size() == 1 && coefficient == 1 &&
        (sum.size() == 1 || is_non_negative(program, factors[0])))
      continue;
    const Id term = builder.plus(value_of(builder, {{factors, coefficient}}), builder.integer(largest_term));
    fits = builder.both(fits, builder.apply(Op::inside, {term, builder.integer(2 * largest_term)}));
  }
  return builder.select(fits, value_of(builder, sum), builder.integer(no_bound));
}

/// The largest value of `slope * index`.
Polynomial largest_multiple(Builder builder, const Polynomial& slope, Id index) {
  const Program& program = builder.program();
  const Id last = builder.minus(program.extent_of(index), builder.integer(1));
  if (const std::optional<std::int64_t> constant = constant_of(slope))
    return add_scaled({}, expand(program, last), std::max<std::int64_t>(*constant, 0));
  const Id rise = builder.at_least(value_of(builder, slope), 0);
  const Id steps = builder.at_least(last, 0);
  return expand(program, builder.select(builder.apply(Op::product_overflows, {rise, steps}), builder.integer(no_bound),
                                        builder.times(rise, steps)));
}

std::optional<Id> bound_within(Builder builder, const Polynomial& sum, Caps caps, int depth) {
  const Program& program = builder.program();
  const auto varies = [&](Id factor) { return program.varies(factor); };
  const Ids moving = factors_of(sum, varies);
  if (moving.empty()) return without_overflow(builder, sum);
  // The clamps of a range's end are opened first, and then those of its beginning, so that what is in them can cancel.
  const Id factor = std::ranges::max(moving, {}, [&](Id id) {
    const auto term = sum.find({id});
    const bool is_added = term != sum.end() && from_bits<std::int64_t>(term->second) > 0;
    return std::tuple(alternatives_of(program, id).has_value(), !program[id].is<Index>(), is_added, id);
  });
  Polynomial slope;
  Polynomial rest;
  for (const auto& [factors, coefficient] : sum) {
    Ids others = factors;
    const auto found = std::ranges::find(others, factor);
    const bool holds_factor = found != others.end();
    if (holds_factor) others.erase(found);
    (holds_factor ? slope : rest).emplace(others, coefficient);
  }
  if (depth == 0 || !factors_of(slope, varies).empty()) return std::nullopt;
  if (program[factor].is<Index>()) {
    if (!constant_of(slope) && varies(program.extent_of(factor))) return std::nullopt;
    return bound_within(builder, add_scaled(rest, largest_multiple(builder, slope, factor), 1), caps, depth - 1);
  }
  const std::optional<std::int64_t> scale = constant_of(slope);
  const auto both = alternatives_of(program, factor);
  if (!scale || !both) return std::nullopt;
  const auto with = [&](Id value) {
    return bound_within(builder, add_scaled(rest, expand(program, value), *scale), caps, depth - 1);
  };
  if (caps == Caps::ignored && *scale > 0 && program[factor].is(Op::min) && varies(both->first) != varies(both->second))
    return with(varies(both->first) ? both->first : both->second);
  const std::optional<Id> first = with(both->first);
  const std::optional<Id> second = with(both->second);
  const bool either_will_do = program[factor].is(*scale > 0 ? Op::min : Op::max);
  if (first && second) return builder.apply(either_will_do ? Op::min : Op::max, {*first, *second});
  if (!either_will_do) return std::nullopt;
  return first ? first : second;
}

} // namespace

Variation variation_of(const Program& program, Id extent) {
  if (!program.varies(extent)) return Variation::none;
  const Polynomial usual = unclamped(program, extent, most_opened_factors / 2);
  const auto is_irregular = [&](Id factor) { return program.varies(factor) && !program[factor].is<Index>(); };
  if (usual.empty()) return Variation::at_edges;
  return factors_of(usual, is_irregular).empty() ? Variation::linear : Variation::irregular;
}

std::optional<Id> upper_bound(Builder builder, const Polynomial& sum) {
  // A cap, such as the length of the array that a range is clamped to, may tighten a bound. Alone, it says nothing
  // about how long the ranges are.
  if (!bound_within(builder, sum, Caps::ignored, most_opened_factors)) return std::nullopt;
  return bound_within(builder, sum, Caps::used, most_opened_factors);
}

} // namespace espalier::detail::ir
