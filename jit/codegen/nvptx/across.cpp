// A thread takes one block of one row, and neighboring threads take neighboring rows. Where order does not matter, the
// blocks of a row are interleaved position by position, so that even a few columns are read in the order of memory.
#include "codegen/nvptx/writes.hpp"

#include <algorithm>

namespace espalier::detail::codegen::nvptx {
namespace {

constexpr int cheap_step = 64;

struct Walk {
  bool only_totals = false;    ///< This is the first launch of a scan that has several blocks.
  bool has_whole_warp = false; ///< Every thread of the warp takes the same steps.
};

bool has_collisions(const ir::Kernel& kernel) {
  return !kernel.indices.empty() && std::ranges::any_of(kernel.members, [](const ir::Member& member) {
    return member.operation.code() == ir::Code::scatter && !member.operation.combiner().combined.empty();
  });
}

void walk_block(const Context& context, Lanes row, Lanes block, Walk walk) {
  const Emitter::Scope own(context.emitter);
  const bool only_totals = walk.only_totals;
  Builder& builder = context.builder;
  const KernelTraits& traits = context.kernel.traits;
  const Lanes length = context.frame.header(gpu::word::length);
  const Lanes steps = context.frame.header(gpu::word::steps);
  const bool is_interleaved = context.finish_team() != 0 && traits.folds() && !traits.folds().ordered;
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
  const Lanes partial = builder.plus(builder.times(row, context.frame.header(frame::blocks)), block);
  for (const Monoid& monoid : monoids) {
    const bool has_prefix = traits.scans() && context.finish_team() != 0;
    const Total start = only_totals  ? monoid.identity()
                        : has_prefix ? monoid.load_partials(partial, 1)
                                     : monoid.start();
    // A scan keeps a floating sum in two parts. It settles them only if it walks a whole column.
    const bool has_parts = !traits.folds() && !only_totals && monoid.adds_floats();
    running.push_back(variables_for(builder, has_parts && has_prefix ? monoid.identity() : start));
    earlier.push_back(variables_for(builder, !has_parts ? Total{} : has_prefix ? start : monoid.identity()));
  }
  const auto step = [&](Lanes k) {
    const Emitter::Scope scope(context.emitter);
    const Lanes position = builder.plus(begin, builder.times(k, stride));
    context.failures.at(FailureOrder::elements, context.position_of(row, position));
    bind_indices(context.emitter, inner_indices(context.kernel), position);
    if (only_totals) {
      for (std::size_t n = 0; n < monoids.size(); ++n) monoids[n].add(running[n], monoids[n].element());
      return;
    }
    for (std::size_t n = 0; n < monoids.size(); ++n) {
      if (!earlier[n].empty() && context.finish_team() == 0)
        builder.rarely(is_time_to_settle(builder, k), [&] { monoids[n].settle(earlier[n], running[n]); });
      monoids[n].advance(running[n], earlier[n]);
    }
    writes.emit(ir::Phase::early, walk.has_whole_warp);
    writes.emit(ir::Phase::late, walk.has_whole_warp);
  };
  // The assembler does not unroll a loop that stores, which would leave each thread with one load under way.
  const int unrolled =
      traits.scans() && !only_totals && context.finish_team() != 0 && traits.cost <= cheap_step ? 4 : 1;
  const Lanes whole = builder.apply(Op::bit_and, count, builder.integer(-unrolled));
  builder.for_range(builder.integer(0), whole, unrolled, [&](Lanes first) {
    for (int k = 0; k < unrolled; ++k) step(builder.plus(first, k));
  });
  if (unrolled > 1) builder.for_range(whole, count, 1, step);
  if (traits.folds() || only_totals) deliver(context, monoids, values_of(builder, running), row, block);
}

} // namespace

void emit_across(const Context& context) {
  Builder& builder = context.builder;
  const Lanes task = Team(builder, 1).number();
  const Lanes rows = context.frame.header(gpu::word::rows);
  builder.when(builder.less(task, builder.times(rows, context.frame.header(frame::blocks))), [&] {
    const Lanes zero = builder.integer(0);
    if (context.finish_team() == 0) {
      const Lanes last_in_warp = builder.apply(Op::bit_or, task, builder.integer(gpu::warp_size - 1));
      builder.when(
          has_collisions(context.kernel) ? builder.less(last_in_warp, rows) : builder.boolean(false),
          [&] { walk_block(context, task, zero, {.has_whole_warp = true}); },
          [&] { walk_block(context, task, zero, {}); });
      return;
    }
    const std::pair<Lanes, Lanes> place = divide(builder, task, rows);
    const auto walk = [&](bool only_totals) {
      walk_block(context, place.second, place.first, {.only_totals = only_totals});
    };
    builder.when(
        context.kernel.traits.scans() ? builder.equal(context.frame.header(gpu::word::has_prefixes), zero)
                                      : builder.boolean(false),
        [&] { walk(true); }, [&] { walk(false); });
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
