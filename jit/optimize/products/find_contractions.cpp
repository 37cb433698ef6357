// Marks the folds that are contractions, however they were written. The maps that a fold reads at all of its positions
// hide what its element is made of, so they are inlined first, and so is an inner fold with the same operator:
//
//   p[i, k, j] = a[i, k] * b[k, j];  fold over k of p[i, k, j]   becomes   contraction over k of a[i, k] * b[k, j]
#include "ir/contraction.hpp"
#include "ir/kernel.hpp"
#include "ir/rewrite.hpp"
#include "optimize/passes.hpp"

#include <algorithm>
#include <bit>

namespace espalier::detail::ir {
namespace {

constexpr int most_inlined_maps = 16;

/// If each element of `fold` is a total of another fold with the same operator, gives one fold over the axes of both.
std::optional<Operation> merged_with_inner(Builder builder, Operation fold) {
  const Program& program = builder.program();
  const auto read = program[fold.elements[0]].match<Read>();
  const std::optional<Id> source = read ? program.source_of(read->array, Code::fold) : std::nullopt;
  if (!source || fold.elements.size() != 1 || read->indices != fold.indices || read->guard != Program::yes)
    return std::nullopt;
  const auto inner = program[*source].as<Operation>();
  const std::optional<Op> op = simple_operator(program, fold, 0);
  if (!op || inner.elements.size() != 1 || op != simple_operator(program, inner, 0) || inner.is_segmented() ||
      inner.keep != Program::yes || (!inner.init().empty() && !adds_nothing(program, fold, 0, inner.init()[0])))
    return std::nullopt;
  const Ids more = builder.indices(program.extents(inner.inner_indices()));
  fold.elements = substitution(builder, join(inner.outer_indices(), inner.inner_indices()),
                               join(fold.indices, more))(inner.elements);
  fold.indices = join(fold.indices, more);
  return fold;
}

Id with_product_exposed(Builder builder, Id id) {
  const Program& program = builder.program();
  auto fold = program[id].as<Operation>();
  const auto is_everywhere = [&](Id read) { return program.uses_all(read, fold.indices); };
  const std::optional<Ids> elements = with_maps_inlined(builder, fold.elements, is_everywhere, most_inlined_maps);
  if (!elements) return id;
  fold.elements = *elements;
  if (const std::optional<Operation> merged = merged_with_inner(builder, fold);
      merged && contraction_axes(program, *merged))
    fold = *merged;
  if (const Operation unguarded = contraction_axes(program, fold) ? fold : with_plain_guards(builder, fold);
      contraction_axes(program, unguarded))
    fold = unguarded;
  fold.as<Fold>().contraction = contraction_axes(program, fold);
  const Id exposed = builder.add(fold);
  return fold.is_contraction() || is_product(program, exposed) ? exposed : id;
}

} // namespace

void find_contractions(Program& program) {
  Builder builder(program);
  rewrite_work(program, [&](Id, Instruction instruction) {
    const Id id = builder.add(std::move(instruction));
    const bool keeps_several = program[id].is<Fold>() && std::popcount(program[id].as<Operation>().outer_axes()) > 1;
    return keeps_several ? with_product_exposed(builder, id) : id;
  });
}

} // namespace espalier::detail::ir
