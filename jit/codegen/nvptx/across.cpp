// A thread takes one block of one row, and neighboring threads take neighboring rows. Where order does not matter, the
// blocks of a row are interleaved position by position, so that even a few columns are read in the order of memory.
#include "codegen/nvptx/writes.hpp"

namespace espalier::detail::codegen::nvptx {
namespace {

void walk_block(const Context& context, Lanes row, Lanes block) {
  Builder& builder = context.builder;
  const KernelTraits& traits = context.kernel.traits;
  const Lanes length = context.frame.header(gpu::word::length);
  const Lanes steps = context.frame.header(gpu::word::steps);
  const bool is_interleaved = context.finish_team() != 0 && !traits.folds().ordered;
  const Lanes stride = is_interleaved ? context.frame.header(frame::blocks) : builder.integer(1);
  const Lanes begin = is_interleaved ? block : builder.times(block, steps);
  const Lanes count =
      is_interleaved
          ? divide(builder, builder.plus(builder.minus(length, begin), builder.plus(stride, -1)), stride).first
          : builder.apply(Op::min, builder.minus(length, begin), steps);
  bind_indices(context.emitter, outer_indices(context.kernel), row);
  context.failures.at(FailureOrder::elements, context.position_of(row, begin));
  const Writes writes(context);
  const std::vector<Monoid> monoids = monoids_of(context.emitter, traits.folds() ? ir::Code::fold : ir::Code::scan);
  Totals running;
  Totals earlier;
  for (const Monoid& monoid : monoids) {
    running.push_back(variables_for(builder, monoid.start()));
    // A scan walks a whole column, so it keeps a floating sum in two parts. A fold's blocks are short enough for one.
    earlier.push_back(variables_for(builder, !traits.folds() && monoid.adds_floats() ? monoid.identity() : Total{}));
  }
  builder.for_range(builder.integer(0), count, 1, [&](Lanes k) {
    const Emitter::Scope scope(context.emitter);
    const Lanes position = builder.plus(begin, builder.times(k, stride));
    context.failures.at(FailureOrder::elements, context.position_of(row, position));
    bind_indices(context.emitter, inner_indices(context.kernel), position);
    for (std::size_t n = 0; n < monoids.size(); ++n) {
      if (!earlier[n].empty())
        builder.rarely(is_time_to_settle(builder, k), [&] { monoids[n].settle(earlier[n], running[n]); });
      monoids[n].advance(running[n], earlier[n]);
    }
    writes.emit(ir::Phase::early);
    writes.emit(ir::Phase::late);
  });
  if (traits.folds()) deliver(context, monoids, values_of(builder, running), row, block);
}

} // namespace

void emit_across(const Context& context) {
  Builder& builder = context.builder;
  const Lanes task = Team(builder, 1).number();
  const Lanes rows = context.frame.header(gpu::word::rows);
  builder.when(builder.less(task, builder.times(rows, context.frame.header(frame::blocks))), [&] {
    const Emitter::Scope scope(context.emitter);
    if (context.finish_team() == 0) {
      walk_block(context, task, builder.integer(0));
    } else {
      const auto [block, row] = divide(builder, task, rows);
      walk_block(context, row, block);
    }
  });
}

// A thread takes several rows if there are too many to give each its own scratch memory.
void emit_kernel_loop(const Context& context) {
  Builder& builder = context.builder;
  const auto [first, place] = divide(builder, Team(builder, 1).number(), context.frame.header(frame::blocks));
  const Variable row = builder.variable(
      builder.select(builder.convert(place, Type::boolean), context.frame.header(gpu::word::rows), first));
  const auto has_row = [&] {
    return builder.both(builder.less(builder.get(row), context.frame.header(gpu::word::rows)),
                        context.failures.may_go_on());
  };
  builder.loop(has_row, [&] {
    context.failures.at(FailureOrder::elements, builder.get(row));
    context.emitter.run_outermost(context.kernel.loop.value(), builder.get(row));
    builder.set(row, builder.plus(builder.get(row), context.frame.header(gpu::word::steps)));
  });
}

} // namespace espalier::detail::codegen::nvptx
