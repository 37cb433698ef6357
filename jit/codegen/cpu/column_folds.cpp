// The skeleton `cpu::ColumnFolds`: commutative folds down a few columns, in the order of memory. Each vector holds as
// many whole lines of the matrix as fit, so a lane always belongs to the same column.
#include "codegen/cpu/accumulator.hpp"
#include "codegen/cpu/lane_span.hpp"
#include "codegen/cpu/skeletons.hpp"
#include "codegen/cpu/writes.hpp"

namespace espalier::detail::codegen {
namespace {

/// Leaves the total of each column in the lanes of the first line.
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

// A task folds all the columns of one matrix. Each column is a row in the kernel's sense, and the remaining outer axes
// select the matrix.
void emit_column_folds(Emitter& emitter, const TaskBox& task, const cpu::ColumnFolds& skeleton) {
  Builder& builder = emitter.builder();
  const ir::Kernel& kernel = emitter.frame().kernel();
  const int columns = skeleton.columns();
  ir::Ids outer = outer_indices(kernel);
  LaneSpan span;
  for (const int extent : skeleton.extents) {
    if (extent == 0) break;
    span.axes.insert(span.axes.begin(), {.index = outer.back(), .extent = extent});
    outer.pop_back();
  }
  const Lanes first_row = outer.empty() ? builder.integer(0) : task.rows.begin;
  bind_position(emitter, outer, builder.apply(Op::divide, first_row, builder.integer(columns)));

  const std::vector<Monoid> monoids = monoids_of(emitter, ir::Code::fold);
  std::vector<Accumulator> folds = accumulators_for(emitter, monoids);
  for_each_row(emitter, inner_indices(kernel), task.inner.begin, task.inner.end, [&](const Row& lines) {
    walk_lane_span(emitter, span, lines, [&](const Stride& stride) {
      emit_cpu_writes(emitter, ir::Phase::early);
      // A partial vector counts as a whole one, because realigning the accumulators would mix the columns.
      for (Accumulator& fold : folds) fold.add({.position = stride.position, .leftover = std::nullopt});
    });
  });

  const Emitter::Scope scope(emitter, builder.less(builder.lane_numbers(emitter.lanes()), builder.integer(columns)));
  const Lanes place = builder.plus(emitter.frame().header(frame::partials_origin), first_row);
  for (Accumulator& fold : folds)
    fold.monoid().store_partials(place, join_lines(emitter, fold.monoid(), fold.lane_totals(), columns),
                                 emitter.lanes());
}

} // namespace espalier::detail::codegen
