#include "codegen/nvptx/look_back.hpp"

#include "codegen/nvptx/primitives.hpp"

namespace espalier::detail::codegen::nvptx {
namespace {

constexpr int levels = 3;
constexpr std::int64_t level_bits = 5;
constexpr std::int64_t last_in_group = gpu::warp_size - 1;
constexpr std::int64_t present = std::int64_t{1} << 32;

int pieces_of(Lanes field) { return size_of(field.type) == 8 ? 2 : 1; }

Lanes shifted(Builder& builder, Lanes value, std::int64_t places) {
  return builder.apply(places < 0 ? Op::shift_right : Op::shift_left, value, builder.integer(std::abs(places)));
}

Lanes masked(Builder& builder, Lanes value, std::int64_t mask) {
  return builder.apply(Op::bit_and, value, builder.integer(mask));
}

} // namespace

Lanes take_ticket(Builder& builder, Pointer counter) {
  const Lanes zero = builder.integer(0);
  const Pointer ticket = shared_array(builder, Type::u32, 1);
  builder.when(builder.equal(thread_number(builder), zero), [&] {
    builder.store(ticket, zero, builder.fetch_and(Op::add, counter, zero, builder.constant(counter.type, 1)));
  });
  barrier(builder);
  return builder.convert(builder.load(ticket, zero), Type::i64);
}

LookBack::LookBack(const Context& context, const Team& team, Lanes row, Lanes block)
    : builder_(context.builder), team_(team),
      words_(builder_.pointer(context.frame.header(gpu::word::control), Type::i64)), block_(block),
      blocks_(context.frame.header(frame::blocks)), groups_(shifted(builder_, blocks_, -level_bits)) {
  const Lanes per_row = builder_.plus(builder_.plus(blocks_, groups_), shifted(builder_, groups_, -level_bits));
  row_start_ = builder_.plus(builder_.times(row, per_row), gpu::first_look_back_word);
  records_ = builder_.times(context.frame.header(gpu::word::rows), per_row);
}

Lanes LookBack::first_record(Lanes level) const {
  const auto above = [&](int lower, Lanes count) {
    return builder_.select(builder_.less(builder_.integer(lower), level), count, builder_.integer(0));
  };
  return builder_.plus(row_start_, builder_.plus(above(0, blocks_), above(1, groups_)));
}

Lanes LookBack::place(Lanes record, int piece) const {
  return builder_.plus(record, builder_.times(records_, builder_.integer(pieces_ + piece)));
}

void LookBack::publish(int level, const Total& total) const {
  const Lanes record =
      builder_.plus(first_record(builder_.integer(level)), shifted(builder_, block_, -level_bits * level));
  for (int piece = 0; const Lanes field : total) {
    for (std::int64_t half = 0; half < pieces_of(field); ++half) {
      const Lanes bits = masked(builder_, shifted(builder_, builder_.to_word(field), -32 * half), present - 1);
      store_relaxed(builder_, words_, place(record, piece++), builder_.plus(bits, present));
    }
  }
}

Total LookBack::await(const Operator& op, Lanes record) const {
  Total total;
  const auto is_missing = [&] {
    Lanes all = builder_.integer(present);
    for (int piece = 0; const Lanes model : op.identity) {
      Lanes bits = builder_.integer(0);
      for (std::int64_t half = 0; half < pieces_of(model); ++half) {
        const Lanes word = load_relaxed(builder_, words_, place(record, piece++));
        all = builder_.apply(Op::bit_and, all, word);
        bits = builder_.plus(bits, shifted(builder_, masked(builder_, word, present - 1), 32 * half));
      }
      total.push_back(builder_.from_word(bits, model.type));
    }
    return builder_.equal(all, builder_.integer(0));
  };
  builder_.loop(is_missing, [&] { pause(builder_, builder_.integer(64)); });
  return total;
}

Total LookBack::exchange(const Operator& op, const Total& own, const Builder::Block& meanwhile) {
  const auto ends = [&](std::int64_t mask) {
    return builder_.equal(masked(builder_, block_, mask), builder_.integer(mask));
  };
  builder_.when(team_.is_last(), [&] { publish(0, own); });
  meanwhile();
  const TotalArray found(builder_, op, levels);
  const Lanes level = team_.warp();
  builder_.when(builder_.less(level, builder_.integer(levels)), [&] {
    const Lanes unit = builder_.apply(Op::shift_right, block_, builder_.times(level, builder_.integer(level_bits)));
    const Lanes count =
        builder_.select(builder_.less(level, builder_.integer(levels - 1)), masked(builder_, unit, last_in_group),
                        builder_.apply(Op::min, unit, builder_.integer(1)));
    const Lanes record = builder_.plus(builder_.plus(first_record(level), builder_.minus(unit, count)), team_.lane());
    const std::vector<Variable> seen = variables_for(builder_, op.identity);
    builder_.when(builder_.less(team_.lane(), count), [&] { set(builder_, seen, await(op, record)); });
    const Total total = team_.scan_warp(op, get(builder_, seen));
    builder_.when(builder_.equal(team_.lane(), builder_.integer(last_in_group)), [&] { found.store(level, total); });
    // A group's total must not wait for earlier groups, or they would form a chain too.
    builder_.when(builder_.both(builder_.equal(team_.thread(), builder_.integer(last_in_group)), ends(last_in_group)),
                  [&] { publish(1, op.combine(total, own)); });
  });
  barrier(builder_);
  const Total groups = op.combine(found.load(builder_.integer(2)), found.load(builder_.integer(1)));
  Total earlier = op.combine(groups, found.load(builder_.integer(0)));
  builder_.when(builder_.both(team_.is_last(), ends((1 << (2 * level_bits)) - 1)),
                [&] { publish(2, op.combine(earlier, own)); });
  for (const Lanes field : own) pieces_ += pieces_of(field);
  return earlier;
}

} // namespace espalier::detail::codegen::nvptx
