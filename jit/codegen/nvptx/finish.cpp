// Finishes the folds and scans of rows that have several blocks. The partial results of a row lie side by side, and
// each thread of a team combines a part of them.
#include "codegen/nvptx/skeletons.hpp"

namespace espalier::detail::codegen::nvptx {
namespace {

void publish(const Context& context, const std::vector<Monoid>& folds, const std::vector<Total>& totals, Lanes row) {
  const Emitter::Scope scope(context.emitter);
  context.failures.at(FailureOrder::after_folds, row);
  for (std::size_t k = 0; k < folds.size(); ++k) folds[k].conclude(totals[k]);
  emit_final_stores(context.emitter);
}

/// Gives each row a team. `work` takes that team, the row, and the number of the row's blocks that each thread gets.
void with_team_for_row(const Context& context, const std::function<void(const Team&, Lanes, Lanes)>& work) {
  Builder& builder = context.builder;
  const int size = context.finish_team();
  const Team team(builder, size);
  const Lanes row = team.number();
  builder.when(builder.less(row, context.frame.header(gpu::word::rows)), [&] {
    const Emitter::Scope scope(context.emitter);
    bind_indices(context.emitter, outer_indices(context.kernel), row);
    work(team, row,
         divide(builder, builder.plus(context.frame.header(frame::blocks), size - 1), builder.integer(size)).first);
  });
}

} // namespace

void deliver(const Context& context, const std::vector<Monoid>& folds, const std::vector<Total>& totals, Lanes row,
             Lanes block) {
  if (context.finish_team() == 0) {
    publish(context, folds, totals, row);
    return;
  }
  const Lanes place = context.builder.plus(context.builder.times(row, context.frame.header(frame::blocks)), block);
  for (std::size_t k = 0; k < folds.size(); ++k) folds[k].store_partials(place, totals[k], 1);
}

void emit_finish(const Context& context) {
  Builder& builder = context.builder;
  const int size = context.finish_team();
  const Lanes blocks = context.frame.header(frame::blocks);
  with_team_for_row(context, [&](const Team& team, Lanes row, Lanes run) {
    const bool in_order = context.kernel.traits.folds().ordered;
    const Lanes begin = in_order ? builder.times(team.rank(), run) : team.rank();
    const Lanes end = in_order ? builder.apply(Op::min, builder.plus(begin, run), blocks) : blocks;
    const Lanes first = builder.times(row, blocks);
    context.failures.at(FailureOrder::totals, builder.plus(builder.times(row, builder.integer(size)), team.rank()));
    const std::vector<Monoid> folds = monoids_of(context.emitter, ir::Code::fold);
    std::vector<Total> totals;
    for (const Monoid& fold : folds) {
      const std::vector<Variable> total = variables_for(builder, fold.identity());
      builder.for_range(begin, end, in_order ? 1 : size,
                        [&](Lanes block) { fold.add(total, fold.load_partials(builder.plus(first, block), 1)); });
      totals.push_back(team.fold(operator_of(fold), get(builder, total)));
    }
    builder.when(team.is_last(), [&] { publish(context, folds, totals, row); });
  });
}

void emit_prefixes(const Context& context) {
  Builder& builder = context.builder;
  const int size = context.finish_team();
  const Lanes blocks = context.frame.header(frame::blocks);
  with_team_for_row(context, [&](const Team& team, Lanes row, Lanes run) {
    const Lanes first = builder.times(row, blocks);
    const Lanes begin = builder.plus(first, builder.times(team.rank(), run));
    const Lanes end = builder.apply(Op::min, builder.plus(begin, run), builder.plus(first, blocks));
    context.failures.at(FailureOrder::totals, begin);
    for (const Monoid& scan : monoids_of(context.emitter, ir::Code::scan)) {
      const std::vector<Variable> total = variables_for(builder, scan.identity());
      if (size > 1) {
        builder.for_range(begin, end, 1, [&](Lanes block) { scan.add(total, scan.load_partials(block, 1)); });
        set(builder, total, team.scan(operator_of(scan), get(builder, total)).before);
      }
      set(builder, total, scan.combine(scan.initial(), get(builder, total)));
      builder.for_range(begin, end, 1, [&](Lanes block) {
        const Total own = scan.load_partials(block, 1);
        scan.store_partials(block, get(builder, total), 1);
        scan.add(total, own);
      });
    }
  });
}

} // namespace espalier::detail::codegen::nvptx
