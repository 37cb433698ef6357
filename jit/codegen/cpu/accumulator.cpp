// With a commutative operator, each lane of several vectors is an accumulator of its own. The vectors rotate by one at
// each step, so that a step does not wait for the one before it. An element goes to the accumulator that is its
// position modulo their number, wherever rows end, so a floating sum has the same bits whether or not its axes were
// merged.
#include "codegen/cpu/accumulator.hpp"

#include "codegen/kernel_parts.hpp"

#include <algorithm>

namespace espalier::detail::codegen {

Accumulator::Accumulator(Emitter& emitter, const Monoid& monoid, std::optional<Lanes> first)
    : emitter_(emitter), builder_(emitter.builder()), monoid_(monoid) {
  if (first && monoid.finds_extreme_in_order()) {
    first_ = first;
    const Lanes worst = monoid.identity()[0];
    const bool is_wide = size_of(worst.type) == 8;
    for (int k = 0; k < (is_wide ? 2 : 4); ++k)
      vectors_.push_back(
          variables_for(builder_, {worst, builder_.constant(is_wide ? Type::i64 : Type::i32, 0)}, emitter.lanes()));
    return;
  }
  int bytes = 0;
  for (const ir::Id field : monoid.operation().elements) {
    const Type type = emitter.frame().program()[field].type;
    rounds_ |= is_floating(type);
    bytes += size_of(type);
  }
  const bool commutative = monoid.operation().combiner().is_commutative;
  const std::optional<Op> op = simple_operator(emitter.frame().program(), monoid.operation(), 0);
  // The bytes of accumulators per lane. A minimum or maximum has a lower latency, so it needs fewer. The folds inside
  // an element function get fewer too, because they share the registers with its other work.
  const int lane_bytes = op == Op::min || op == Op::max || monoid.operation().is_lifted ? 8 : 16;
  const int vectors = commutative && rounds_ && emitter.lanes() > 1
                          ? std::max(1, lane_bytes / static_cast<int>(std::bit_ceil(static_cast<unsigned>(bytes))))
                          : 1;
  for (int k = 0; k < vectors; ++k)
    vectors_.push_back(variables_for(builder_, monoid.identity(), commutative ? emitter.lanes() : 1));
}

void Accumulator::add(const Stride& stride) {
  if (monoid_.operation().finds_fault()) {
    add_fault();
    return;
  }
  Total element = first_ ? with_extreme(stride) : monoid_.element();
  const Emitter::Scope scope(emitter_, builder_.boolean(true));
  if (!monoid_.operation().combiner().is_commutative) {
    element = monoid_.scan_lanes(element);
    monoid_.add(vectors_[0], lane_of(builder_, element, emitter_.lanes() - 1));
    return;
  }
  const Total updated = first_ ? element : monoid_.combine(get(builder_, vectors_[0]), element);
  if (stride.leftover) {
    set(builder_, vectors_[0], updated);
    const ir::Kernel& kernel = emitter_.frame().kernel();
    if (rounds_ && (inner_indices(kernel).size() > 1 || kernel.interiors[0])) realign(*stride.leftover);
    return;
  }
  for (std::size_t k = 1; k < vectors_.size(); ++k) set(builder_, vectors_[k - 1], get(builder_, vectors_[k]));
  set(builder_, vectors_.back(), updated);
}

/// The first accumulator, with the current element in the lanes where that is more extreme.
Total Accumulator::with_extreme(const Stride& stride) {
  const Total best = get(builder_, vectors_[0]);
  const Lanes offset = builder_.convert(builder_.minus(stride.position, first_.value()), best[1].type);
  const Lanes offsets = builder_.plus(offset, builder_.convert(builder_.lane_numbers(emitter_.lanes()), offset.type));
  return select(builder_, monoid_.beats(best[0]), {emitter_(monoid_.operation().elements[0]), offsets}, best);
}

/// Only the first fault counts, and its details are computed only if there is one.
void Accumulator::add_fault() {
  const ir::Operation& search = monoid_.operation();
  const Lanes keep = emitter_(search.keep);
  const Lanes failed = builder_.both(builder_.both(emitter_.mask(), keep), emitter_(search.elements[0]));
  builder_.rarely(builder_.any(failed), [&] {
    const Emitter::Scope details(emitter_);
    Total first = emitter_(search.elements);
    for (Lanes& field : first)
      field = builder_.lane(field, builder_.apply(Op::trailing_zeros, builder_.mask_bits(failed)));
    const Emitter::Scope scope(emitter_, builder_.boolean(true));
    monoid_.add(vectors_[0], monoid_.lift(first, builder_.boolean(true)));
  });
}

/// Rotates the accumulators by some lanes, through memory.
void Accumulator::realign(Lanes by) {
  const int lanes = emitter_.lanes();
  const auto vectors = static_cast<int>(vectors_.size());
  const auto variable = [&](int vector, std::size_t field) {
    return vectors_[static_cast<std::size_t>(vector % vectors)][field];
  };
  for (std::size_t field = 0; field < vectors_[0].size(); ++field) {
    const Pointer memory = builder_.scratch(vectors_[0][field].type, (vectors + 1) * lanes);
    for (int k = 0; k <= vectors; ++k)
      builder_.store(memory, builder_.integer(std::int64_t{k} * lanes), builder_.get(variable(k, field)));
    for (int k = 0; k < vectors; ++k)
      builder_.set(variable(k, field), builder_.load(memory, builder_.plus(by, std::int64_t{k} * lanes), lanes));
  }
}

// Accumulators half a rotation apart are combined first, so the result does not depend on how far they have rotated.
Total Accumulator::lane_totals() {
  std::vector<Total> totals;
  totals.reserve(vectors_.size());
  for (const std::vector<Variable>& vector : vectors_) totals.push_back(get(builder_, vector));
  for (Total& total : totals) {
    if (first_) total[1] = builder_.plus(*first_, builder_.convert(total[1], Type::i64));
  }
  for (std::size_t half = totals.size() / 2; half > 0; half /= 2) {
    for (std::size_t k = 0; k < half; ++k) totals[k] = monoid_.combine(totals[k], totals[k + half]);
  }
  return totals[0];
}

Total Accumulator::total() {
  if (!monoid_.operation().combiner().is_commutative) return get(builder_, vectors_[0]);
  Total total = lane_totals();
  for (int half = emitter_.lanes() / 2; half > 0; half /= 2) {
    Total opposite = total;
    for (Lanes& field : opposite)
      field = builder_.shuffle(field, field, emitter_.lanes(), [half](int lane) { return lane ^ half; });
    total = monoid_.combine(total, opposite);
  }
  return lane_of(builder_, total, 0);
}

std::vector<Accumulator> accumulators_for(Emitter& emitter, const std::vector<Monoid>& folds,
                                          std::optional<Lanes> first) {
  std::vector<Accumulator> accumulators;
  accumulators.reserve(folds.size());
  for (const Monoid& fold : folds) accumulators.emplace_back(emitter, fold, first);
  return accumulators;
}

} // namespace espalier::detail::codegen
