#include "codegen/nvptx/routine_steps.hpp"

#include "codegen/nvptx/primitives.hpp"

#include <stdexcept>

namespace espalier::detail::codegen::nvptx {
namespace {

namespace routine = gpu::routine;

/// Each thread block takes one value.
void emit_sum_counts(const RoutineStep& step) {
  Builder& builder = step.builder;
  const Lanes value = step.team.number();
  const Pointer counts = step.array(routine::counts);
  const Variable before = builder.variable(builder.integer(0));
  builder.for_range(builder.integer(0), step.word(routine::grid), gpu::block_threads, [&](Lanes first) {
    const Lanes block = builder.plus(first, step.team.thread());
    const Lanes exists = builder.less(block, step.word(routine::grid));
    const Lanes place = step.count_place(block, value);
    const Variable count = builder.variable(builder.integer(0));
    builder.when(exists, [&] { builder.set(count, builder.load(counts, place)); });
    const Team::Scanned sums = step.team.scan(counting(builder, Type::i64), {builder.get(count)});
    builder.store(counts, place, builder.plus(builder.get(before), sums.before[0]), exists);
    builder.set(before, builder.plus(builder.get(before), sums.all[0]));
    barrier(builder);
  });
  builder.store(step.array(routine::totals), value, builder.get(before), step.team.is_last());
}

void emit_step(const RoutineStep& step) {
  switch (step.variant.strategy) {
  case gpu::Strategy::label: return emit_label(step);
  case gpu::Strategy::count_digits: return emit_count_digits(step);
  case gpu::Strategy::sum_counts: return emit_sum_counts(step);
  case gpu::Strategy::move: return emit_move(step);
  case gpu::Strategy::insert: return emit_insert(step);
  case gpu::Strategy::count_leaders: return emit_count_leaders(step);
  case gpu::Strategy::number_leaders: return emit_number_leaders(step);
  case gpu::Strategy::number_rest: return emit_number_rest(step);
  case gpu::Strategy::minima: return emit_minima(step);
  case gpu::Strategy::search: return emit_search(step);
  default: throw std::logic_error("espalier: internal error: a routine has the strategy of a kernel");
  }
}

} // namespace

RoutineStep::RoutineStep(Builder& target, const gpu::Variant& step, std::vector<Lanes> parameters)
    : builder(target), variant(step), words(std::move(parameters)), team(target, gpu::block_threads),
      begin(target.times(team.number(), word(routine::span))),
      end(target.apply(Op::min, target.plus(begin, word(routine::span)), word(routine::count))) {}

Lanes RoutineStep::count_place(Lanes block, Lanes value) const {
  return builder.plus(builder.times(block, builder.integer(gpu::block_threads)), value);
}

void RoutineStep::each_position(const std::function<void(Lanes)>& body) const {
  builder.for_range(builder.plus(begin, team.thread()), end, gpu::block_threads, body);
}

void emit_routine_step(Builder& builder, const gpu::Variant& variant, const std::string& name) {
  device_function(builder, name, routine::words,
                  [&](std::vector<Lanes> words) { emit_step(RoutineStep(builder, variant, std::move(words))); });
}

} // namespace espalier::detail::codegen::nvptx
