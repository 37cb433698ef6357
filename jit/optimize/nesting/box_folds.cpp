// Finds the contractions whose summed axes have extents that differ between elements, as in a triangular product or in
// a window that is clamped at an edge. They would otherwise be folds over ragged rows. Each such axis gets the least
// box that holds all of its ranges, and a mask picks the range of each element. The kernel skips what the mask leaves
// out.
//
//   fold over k < n - i of a[i + k, i] * b[i + k, j]   becomes   fold over k < n, where i <= k, of a[k, i] * b[k, j]
#include "ir/access_map.hpp"
#include "ir/contraction.hpp"
#include "ir/rewrite.hpp"
#include "optimize/nesting/batch.hpp"
#include "optimize/passes.hpp"

#include <algorithm>

namespace espalier::detail::ir {
namespace {

constexpr int deepest_bound = 8, most_inlined_factors = 16;

/// An upper bound of a sum over all values of its indices. The sum may also hold minimums, maximums, and extents that a
/// failure would make 0.
std::optional<Id> upper_bound(Builder builder, const Polynomial& sum, int depth) {
  const Program& program = builder.program();
  const auto varies = [&](Id factor) { return program.varies(factor); };
  const Ids moving = factors_of(sum, varies);
  if (moving.empty()) return value_of(builder, sum);
  // Indices go last, so that they can cancel first.
  const Id factor = std::ranges::max(moving, {}, [&](Id id) { return std::pair(!program[id].is<Index>(), id); });
  const auto term = sum.find({factor});
  const auto holds_factor = [&](const auto& each) { return std::ranges::count(each.first, factor) > 0; };
  if (term == sum.end() || std::ranges::count_if(sum, holds_factor) > 1 || depth == 0) return std::nullopt;
  const auto scale = from_bits<std::int64_t>(term->second);
  const auto with = [&](Id value) {
    return upper_bound(builder, add_scaled(add_scaled(sum, {{{factor}, 1}}, -scale), expand(program, value), scale),
                       depth - 1);
  };
  if (program[factor].is<Index>())
    return with(scale > 0 ? builder.minus(program.extent_of(factor), builder.integer(1)) : builder.integer(0));
  const std::optional<Select> choice = program[factor].select();
  const std::optional<Binary> pair = program[factor].binary();
  const auto is_zero = [&](Id id) { return program.constant_value(id) == Bits{0}; };
  if (choice ? !is_zero(choice->if_true) && !is_zero(choice->if_false)
             : !is_one_of(program[factor].op(), Op::min, Op::max))
    return std::nullopt;
  const std::optional<Id> first = with(choice ? choice->if_true : pair->left);
  const std::optional<Id> second = with(choice ? choice->if_false : pair->right);
  const bool either_will_do = !choice && (pair->op == Op::min) == (scale > 0);
  if (first && second) return builder.apply(either_will_do ? Op::min : Op::max, {*first, *second});
  return !either_will_do ? std::nullopt : first ? first : second;
}

/// Gives each axis of the fold a fixed extent. The positions of the first are moved by `shift`.
std::optional<Operation> in_box(Builder builder, Operation fold, Id shift) {
  const Program& program = builder.program();
  Ids indices;
  Ids values;
  Id is_inside = fold.needed;
  const Bits region = builder.program().new_region();
  for (const Id length : program.extents(fold.indices)) {
    const Polynomial start = expand(program, std::exchange(shift, builder.integer(0)));
    const std::optional<Id> below = upper_bound(builder, add_scaled({}, start, -1), deepest_bound);
    if (!below) return std::nullopt;
    const Id begin = value_of(builder, add_scaled(start, expand(program, *below), 1));
    const Id end = builder.plus(begin, length);
    const std::optional<Id> extent = upper_bound(builder, expand(program, end), 2 * deepest_bound);
    if (!extent) return std::nullopt;
    const Id index =
        builder.add(Type::i64, Index{.number = region + indices.size(), .extent = builder.at_least(*extent, 0)});
    indices.push_back(index);
    values.push_back(builder.minus(index, begin));
    is_inside =
        builder.both(is_inside, builder.both(builder.negation(builder.less(index, begin)), builder.less(index, end)));
  }
  fold = Rewriter(program, replacing(program, fold.indices, values), [&](Id, Instruction instruction) {
           return add_normalized(builder, std::move(instruction), is_inside);
         }).body_of(fold);
  fold.indices = indices;
  fold.keep = builder.both(fold.keep, is_inside);
  fold.needed = Program::yes;
  return with_plain_guards(builder, fold);
}

/// No shift, and then each amount by which some read is ahead of the fold's only index.
Ids shifts_to_try(Builder builder, const Operation& fold) {
  const Program& program = builder.program();
  Ids shifts{builder.integer(0)};
  visit(program, fold.indices.size() == 1 ? fold.elements : Ids{}, [&](Id id) {
    for (const Id index : program[id].is<Read>() ? program[id].as<Read>().indices : Ids{}) {
      const AffineIndex line = affine_index(program, index, fold.indices);
      if (!line.is_affine() || line.constant_stride(0) != 1) continue;
      const Id shift = value_of(builder, line.offset);
      if (program.varies(shift) && std::ranges::count(shifts, shift) == 0) shifts.push_back(shift);
    }
    return program.uses_any(id, fold.indices) && !program[id].is<Index>();
  });
  return shifts;
}

std::optional<Operation> as_boxed_contraction(Builder builder, Id id) {
  const Program& program = builder.program();
  auto fold = program[id].as<Operation>();
  const std::optional<Ids> batch = batch_of(program, id);
  const auto varies = [&](Id value) { return program.varies(value); };
  if (!batch || batch->size() < 2 || fold.outer_axes() != 0 ||
      std::ranges::none_of(program.extents(fold.indices), varies))
    return std::nullopt;
  const auto is_inner = [&](Id read) { return program.varies(program[read].as<Read>().array); };
  const std::optional<Ids> elements = with_maps_inlined(builder, fold.elements, is_inner, most_inlined_factors);
  if (!elements) return std::nullopt;
  fold.elements = *elements;
  for (const Id shift : shifts_to_try(builder, fold)) {
    std::optional<Operation> boxed = in_box(builder, fold, shift);
    if (boxed && is_contraction_over(program, *boxed, *batch)) return boxed;
  }
  return std::nullopt;
}

} // namespace

void box_folds(Program& program) {
  Builder builder(program);
  rewrite_work(program, [&](Id, Instruction instruction) {
    const Id id = builder.add(std::move(instruction));
    const std::optional<Operation> boxed =
        program[id].is<Fold>() && program.varies(id) ? as_boxed_contraction(builder, id) : std::nullopt;
    return boxed ? builder.add(*boxed) : id;
  });
}

} // namespace espalier::detail::ir
