// Folds down a few columns, in the order of memory: each vector holds as many whole lines of the matrix as fit, so a
// lane always belongs to one column. The operators are commutative.
#include "codegen/cpu/accumulator.hpp"
#include "codegen/cpu/skeletons.hpp"
#include "codegen/cpu/writes.hpp"

namespace espalier::detail::codegen {
namespace {

/// The lanes of the first line get their column's total.
Total join_lines(Emitter& emitter, const Monoid& fold, const Total& totals, int columns) {
  const int lanes = emitter.lanes();
  Total joined = totals;
  for (int first = columns; first + columns <= lanes; first += columns) {
    Total line = totals;
    for (Lanes& field : line)
      field = emitter.builder().shuffle(field, field, lanes, [&](int lane) { return (first + lane) % lanes; });
    joined = fold.combine(joined, line);
  }
  return joined;
}

} // namespace

void emit_interleaved(Emitter& emitter, const Builder::Parameters& range, int columns) {
  Builder& builder = emitter.builder();
  const ir::Kernel& kernel = emitter.frame().kernel();
  const int lines = emitter.lanes() / columns;
  const Lanes lane = builder.lane_numbers(emitter.lanes());
  const Lanes line = builder.apply(Op::divide, lane, builder.integer(columns));
  const std::vector<Monoid> monoids = monoids_of(emitter, ir::Code::fold);
  std::vector<Accumulator> folds = accumulators_for(emitter, monoids);

  emitter.bind_pattern(kernel.indices[1], builder.integer(0),
                       builder.apply(Op::modulo, lane, builder.integer(columns)));
  const auto step = [&](Lanes first, Lanes count) {
    const Emitter::Scope scope(emitter, builder.less(line, count));
    emitter.bind_pattern(kernel.indices[0], first, line);
    emit_cpu_writes(emitter, ir::Stage::early);
    for (Accumulator& fold : folds) fold.add({.position = first, .leftover = std::nullopt});
  };
  const Lanes leftover = builder.apply(Op::modulo, builder.minus(range.end, range.begin), builder.integer(lines));
  const Lanes last = builder.minus(range.end, leftover);
  builder.for_range(range.begin, last, lines, [&](Lanes first) { step(first, builder.integer(lines)); });
  builder.when(builder.less(builder.integer(0), leftover), [&] { step(last, leftover); });

  const Emitter::Scope scope(emitter, builder.less(lane, builder.integer(columns)));
  for (Accumulator& fold : folds) {
    fold.monoid().store_partials(emitter.frame().header(frame::partials_origin),
                                 join_lines(emitter, fold.monoid(), fold.lane_totals(), columns), emitter.lanes());
  }
}

} // namespace espalier::detail::codegen
