#include "codegen/nvptx/library_steps.hpp"

#include "codegen/nvptx/primitives.hpp"

namespace espalier::detail::codegen::nvptx {
namespace {

namespace library = gpu::library;

/// One thread block scans the counts of all.
void emit_sum_counts(const StepContext& step) {
  Builder& builder = step.builder;

  const Pointer counts = step.array(library::counts);
  const Variable before = builder.variable(builder.integer(0));
  builder.for_range(builder.integer(0), step.word(library::grid), gpu::block_threads, [&](Lanes first) {
    const Lanes block = builder.plus(first, step.team.thread());
    const Lanes exists = builder.less(block, step.word(library::grid));

    const Variable count = builder.variable(builder.integer(0));
    builder.when(exists, [&] { builder.set(count, builder.load(counts, block)); });
    const Team::Scanned sums = step.team.scan(counting(builder, Type::i64), {builder.get(count)});
    builder.store(counts, block, builder.plus(builder.get(before), sums.before[0]), exists);
    builder.set(before, builder.plus(builder.get(before), sums.all[0]));
    barrier(builder);
  });
  builder.store(step.array(library::totals), builder.integer(0), builder.get(before), step.team.is_last());
}

void emit_step(const StepContext& step) {
  using Kind = gpu::LibraryStep::Kind;
  switch (step.schedule.kind) {
  case Kind::label: return emit_label(step);
  case Kind::count_digits: return emit_count_digits(step);
  case Kind::sum_counts: return emit_sum_counts(step);
  case Kind::move: return emit_move(step);
  case Kind::insert: return emit_insert(step);
  case Kind::count_leaders: return emit_count_leaders(step);
  case Kind::encode_leaders: return emit_encode_leaders(step);
  case Kind::encode_rest: return emit_encode_rest(step);
  case Kind::minima: return emit_minima(step);
  case Kind::search: return emit_search(step);
  }
}

} // namespace

StepContext::StepContext(Builder& target, const gpu::LibraryStep& step, std::vector<Lanes> parameters)
    : builder(target), schedule(step), words(std::move(parameters)), team(target, gpu::block_threads),
      begin(target.times(team.number(), word(library::span))),
      end(target.apply(Op::min, target.plus(begin, word(library::span)), word(library::count))) {}

void StepContext::each_position(const std::function<void(Lanes)>& body) const {
  builder.for_range(builder.plus(begin, team.thread()), end, gpu::block_threads, body);
}

void emit_library_step(Builder& builder, const gpu::LibraryStep& schedule, const std::string& name) {
  device_function(builder, name, library::words,
                  [&](std::vector<Lanes> words) { emit_step(StepContext(builder, schedule, std::move(words))); });
}

} // namespace espalier::detail::codegen::nvptx
