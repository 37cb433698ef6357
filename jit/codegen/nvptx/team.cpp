#include "codegen/nvptx/team.hpp"

#include "codegen/nvptx/primitives.hpp"

namespace espalier::detail::codegen::nvptx {

using gpu::warp_size;

Operator operator_of(const Monoid& monoid) {
  return {.identity = monoid.identity(),
          .combine = [&monoid](const Total& a, const Total& b) { return monoid.combine(a, b); }};
}

Operator counting(Builder& builder, Type type) {
  return {.identity = {builder.constant(type, 0)},
          .combine = [&builder](const Total& a, const Total& b) { return Total{builder.plus(a[0], b[0])}; }};
}

TotalArray::TotalArray(Builder& builder, const Operator& op, int count) : builder_(&builder) {
  for (const Lanes field : op.identity) fields_.push_back(shared_array(builder, field.type, count));
}

Total TotalArray::load(Lanes position) const {
  Total total;
  for (const Pointer field : fields_) total.push_back(builder_->load(field, position));
  return total;
}

void TotalArray::store(Lanes position, const Total& total) const {
  for (std::size_t k = 0; k < total.size(); ++k) builder_->store(fields_[k], position, total[k]);
}

Team::Team(Builder& builder, int size) : builder_(builder), size_(size), thread_(thread_number(builder)) {}

Lanes Team::number() const {
  return builder_.plus(builder_.times(thread_block_number(builder_), builder_.integer(gpu::block_threads / size_)),
                       builder_.apply(Op::shift_right, thread_, builder_.integer(std::countr_zero(to_bits(size_)))));
}

Lanes Team::rank() const { return builder_.apply(Op::bit_and, thread_, builder_.integer(size_ - 1)); }
Lanes Team::lane() const { return builder_.apply(Op::bit_and, thread_, builder_.integer(warp_size - 1)); }
Lanes Team::warp() const { return builder_.apply(Op::shift_right, rank(), builder_.integer(5)); }
Lanes Team::is_last() const { return builder_.equal(rank(), builder_.integer(size_ - 1)); }

Total Team::from(Total total, Lanes lane) const {
  for (Lanes& field : total) field = from_lane(builder_, field, lane);
  return total;
}

// A loop, so that the operator is compiled once. The driver's assembler unrolls it.
Total Team::scan_warp(const Operator& op, const Total& own, int width) const {
  const std::vector<Variable> running = variables_for(builder_, own);
  const Lanes place = builder_.convert(lane(), Type::i32);
  builder_.for_range(builder_.integer(0), builder_.integer(std::countr_zero(to_bits(width))), 1, [&](Lanes level) {
    const Lanes back =
        builder_.apply(Op::shift_left, builder_.constant(Type::i32, 1), builder_.convert(level, Type::i32));
    const Total later = get(builder_, running);
    const Total earlier = from(later, builder_.minus(place, back));
    set(builder_, running, op.combine(select(builder_, builder_.less(place, back), op.identity, earlier), later));
  });
  return get(builder_, running);
}

Total Team::scan_warps(const Operator& op, const Total& scanned) const {
  const TotalArray totals(builder_, op, warps);
  builder_.when(builder_.equal(lane(), builder_.integer(warp_size - 1)), [&] { totals.store(warp(), scanned); });
  barrier(builder_);
  const Total own = totals.load(builder_.apply(Op::bit_and, thread_, builder_.integer(warps - 1)));
  return scan_warp(op, select(builder_, builder_.less(lane(), builder_.integer(warps)), own, op.identity), warps);
}

Total Team::fold(const Operator& op, const Total& own) const {
  if (size_ == 1) return own;
  const Total scanned = scan_warp(op, own);
  return size_ == warp_size ? scanned : from(scan_warps(op, scanned), builder_.integer(warps - 1));
}

std::vector<Total> Team::fold_each(const std::vector<Monoid>& folds, const Totals& own) const {
  std::vector<Total> totals;
  for (std::size_t k = 0; k < folds.size(); ++k) totals.push_back(fold(operator_of(folds[k]), get(builder_, own[k])));
  return totals;
}

Total Team::before(const Operator& op, const Total& scanned, Lanes place) const {
  return select(builder_, builder_.equal(place, builder_.integer(0)), op.identity,
                from(scanned, builder_.plus(place, -1)));
}

Team::Scanned Team::scan_totals_of_warps(const Operator& op, const Total& of_warp) const {
  if (size_ == warp_size) return {.before = op.identity, .all = from(of_warp, builder_.integer(warp_size - 1))};
  const Total by_warp = scan_warps(op, of_warp);
  return {.before = before(op, by_warp, warp()), .all = from(by_warp, builder_.integer(warps - 1))};
}

Team::Scanned Team::scan(const Operator& op, const Total& own) const {
  const Total in_warp = scan_warp(op, own);
  const Total before_in_warp = before(op, in_warp, lane());
  const Scanned by_warp = scan_totals_of_warps(op, in_warp);
  return {.before = size_ == warp_size ? before_in_warp : op.combine(by_warp.before, before_in_warp),
          .all = by_warp.all};
}

} // namespace espalier::detail::codegen::nvptx
