// The steps of dictionary encoding. A slot of the hash table holds a position plus 1, and stands for the key at that
// position.
#include "codegen/nvptx/library_steps.hpp"
#include "codegen/nvptx/primitives.hpp"
#include "library_kernels.hpp"

namespace espalier::detail::codegen::nvptx {
namespace {

namespace library = gpu::library;

Pointer table_of(const StepContext& step) { return step.array(library::from + 1); }
Pointer slots_of(const StepContext& step) { return step.array(library::from + 2); }

Lanes first_slot(const StepContext& step, Lanes key) {
  Builder& builder = step.builder;
  const auto as_word = [&](Lanes value) { return builder.convert(value, Type::u64); };
  const Lanes factor = builder.constant(Type::u64, hash_factor);
  const Lanes mixed = builder.times(builder.apply(Op::bit_xor, as_word(key), as_word(step.word(library::mix))), factor);
  const Lanes folded =
      builder.apply(Op::bit_xor, mixed, builder.apply(Op::shift_right, mixed, builder.constant(Type::u64, 32)));
  return builder.convert(
      builder.apply(Op::shift_right, builder.times(folded, factor), as_word(step.word(library::shift))), Type::i64);
}

Lanes leader_of(const StepContext& step, Lanes position) {
  return step.builder.plus(step.builder.load(table_of(step), step.builder.load(slots_of(step), position)), -1);
}

} // namespace

void emit_insert(const StepContext& step) {
  Builder& builder = step.builder;
  const Pointer keys = step.array(library::from, step.column_type(0));
  const Lanes zero = builder.integer(0);
  const Lanes capacity =
      builder.apply(Op::shift_left, builder.integer(1), builder.minus(builder.integer(64), step.word(library::shift)));
  step.each_position([&](Lanes position) {
    const Lanes key = builder.load(keys, position);
    const Lanes own = builder.plus(position, 1);
    const Variable slot = builder.variable(first_slot(step, key));
    const Variable holder = builder.variable(zero);
    const auto is_anothers = [&] {
      builder.set(holder, load_relaxed(builder, table_of(step), builder.get(slot)));
      builder.when(builder.equal(builder.get(holder), zero), [&] {
        const Lanes old = compare_and_swap(builder, table_of(step), builder.get(slot), zero, own);
        builder.set(holder, builder.select(builder.equal(old, zero), own, old));
      });
      return builder.apply(Op::not_equal, builder.load(keys, builder.plus(builder.get(holder), -1)), key);
    };
    builder.loop(is_anothers, [&] {
      builder.set(slot, builder.apply(Op::bit_and, builder.plus(builder.get(slot), 1), builder.plus(capacity, -1)));
    });
    builder.when(builder.less(own, builder.get(holder)),
                 [&] { builder.fetch_and(Op::min, table_of(step), builder.get(slot), own); });
    builder.store(slots_of(step), position, builder.get(slot));
  });
}

void emit_count_leaders(const StepContext& step) {
  Builder& builder = step.builder;
  const Variable count = builder.variable(builder.integer(0));
  step.each_position([&](Lanes position) {
    builder.set(count, builder.plus(builder.get(count),
                                    builder.convert(builder.equal(leader_of(step, position), position), Type::i64)));
  });
  const Lanes total = step.team.fold(counting(builder, Type::i64), {builder.get(count)})[0];
  builder.store(step.array(library::counts), step.team.number(), total, step.team.is_last());
}

void emit_encode_leaders(const StepContext& step) {
  Builder& builder = step.builder;
  const Variable next = builder.variable(builder.load(step.array(library::counts), step.team.number()));
  builder.for_range(step.begin, step.end, gpu::block_threads, [&](Lanes first) {
    const Lanes position = builder.plus(first, step.team.thread());
    const Lanes leads =
        builder.equal(leader_of(step, builder.apply(Op::min, position, builder.plus(step.end, -1))), position);
    const Team::Scanned sums = step.team.scan(counting(builder, Type::u32), {builder.convert(leads, Type::u32)});
    const Lanes number = builder.plus(builder.get(next), builder.convert(sums.before[0], Type::i64));
    builder.when(leads, [&] {
      builder.store(step.array(library::to, Type::u32), position, number);
      builder.store(step.array(library::to + 1), number, position);
    });
    builder.set(next, builder.plus(builder.get(next), builder.convert(sums.all[0], Type::i64)));
    barrier(builder);
  });
}

void emit_encode_rest(const StepContext& step) {
  Builder& builder = step.builder;
  const Pointer numbers = step.array(library::to, Type::u32);
  step.each_position([&](Lanes position) {
    const Lanes leader = leader_of(step, position);
    builder.when(builder.less(leader, position),
                 [&] { builder.store(numbers, position, builder.load(numbers, leader)); });
  });
}

} // namespace espalier::detail::codegen::nvptx
