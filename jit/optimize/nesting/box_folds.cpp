// Gives fixed extents to inner folds whose extents differ between elements, and which would otherwise be folds over
// ragged rows. Each such axis gets the least box that holds all of its ranges, and a mask picks the range of each
// element. That pays for a window, which only an edge makes narrower, and for a triangular contraction, whose kernel
// skips what the mask leaves out.
//
//   fold over k < min(i + 3, n) - i of a[i + k]        becomes   fold over k < 3, where i + k < n, of a[i + k]
//   fold over k < n - i of a[i + k, i] * b[i + k, j]   becomes   fold over k < n, where i <= k, of a[k, i] * b[k, j]
#include "ir/access_map.hpp"
#include "ir/contraction.hpp"
#include "ir/rewrite.hpp"
#include "optimize/nesting/batch.hpp"
#include "optimize/nesting/varying_extents.hpp"
#include "optimize/passes.hpp"

#include <algorithm>

namespace espalier::detail::ir {
namespace {

constexpr int most_inlined_factors = 16;

/// Gives each axis of the fold a fixed extent. The positions of the first are moved by `shift`.
std::optional<Operation> in_box(Builder builder, Operation fold, Id shift) {
  const Program& program = builder.program();
  Ids indices;
  Ids values;
  Id is_inside = fold.needed;
  const Bits region = builder.program().new_region();
  for (const Id length : program.extents(fold.indices)) {
    const Polynomial start = expand(program, std::exchange(shift, builder.integer(0)));
    const std::optional<Id> below = upper_bound(builder, add_scaled({}, start, -1));
    if (!below) return std::nullopt;
    const Id begin = value_of(builder, add_scaled(start, expand(program, *below), 1));
    const Id end = builder.plus(begin, length);
    const std::optional<Id> extent = upper_bound(builder, expand(program, end));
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

std::optional<Operation> boxed_if_better(Builder builder, Id id) {
  const Program& program = builder.program();
  auto fold = program[id].as<Operation>();
  const std::optional<Ids> batch = batch_of(program, id);
  Variation variation = Variation::none;
  for (const Id extent : program.extents(fold.indices)) variation = std::max(variation, variation_of(program, extent));
  if (!batch || fold.outer_axes() != 0 || is_one_of(variation, Variation::none, Variation::irregular))
    return std::nullopt;
  const auto is_inner = [&](Id read) { return program.varies(program[read].as<Read>().array); };
  const std::optional<Ids> elements = with_maps_inlined(builder, fold.elements, is_inner, most_inlined_factors);
  if (!elements) return std::nullopt;
  fold.elements = *elements;
  if (variation == Variation::at_edges) return in_box(builder, fold, builder.integer(0));
  for (const Id shift : batch->size() > 1 ? shifts_to_try(builder, fold) : Ids{}) {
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
        program[id].is<Fold>() && program.varies(id) ? boxed_if_better(builder, id) : std::nullopt;
    return boxed ? builder.add(*boxed) : id;
  });
}

} // namespace espalier::detail::ir
