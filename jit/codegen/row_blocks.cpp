#include "codegen/row_blocks.hpp"

#include "codegen/launch_range.hpp"
#include "codegen/writes.hpp"

namespace espalier::detail::codegen {

RowBlock::RowBlock(Emitter& emitter, Lanes number, Lanes length)
    : emitter_(emitter), builder_(emitter.builder()), kernel_(emitter.frame().kernel()), number_(number),
      length_(length), rows_(launched_indices(emitter, 0)), begin_(cut_at(builder_.times(number, length))),
      end_(cut_at(builder_.times(builder_.plus(number, 1), length))) {}

Lanes RowBlock::bound(std::size_t which) const {
  const ir::RowBounds bounds = kernel_.members.back().operation.as<ir::Fold>().row.value();
  const Lanes offset = emitter_(which == 0 ? bounds.begin : bounds.end);
  return clamp_to_launched_elements(emitter_.frame(), offset);
}

// Even where offsets are out of order, later steps give later rows, so each row is reached by a block that checks it.
RowBlock::Cut RowBlock::cut_at(Lanes step) const {
  const auto unchecked = [&](Lanes row, std::size_t which) {
    const Emitter::Scope scope(emitter_, builder_.boolean(false));
    emitter_.bind(kernel_.indices[0], row);
    return builder_.plus(bound(which), row);
  };
  step = builder_.plus(step, builder_.plus(rows_.begin, first_launched_position(emitter_.frame())));
  const Variable low = builder_.variable(rows_.begin);
  const Variable high = builder_.variable(rows_.end);
  builder_.loop([&] { return builder_.less(builder_.get(low), builder_.get(high)); },
                [&] {
                  const Lanes middle = builder_.apply(
                      Op::shift_right, builder_.plus(builder_.get(low), builder_.get(high)), builder_.integer(1));
                  const Lanes is_finished = builder_.less(unchecked(middle, 1), step);
                  builder_.set(low, builder_.select(is_finished, builder_.plus(middle, 1), builder_.get(low)));
                  builder_.set(high, builder_.select(is_finished, builder_.get(high), middle));
                });
  const Lanes row = builder_.get(low);
  const Variable skipped = builder_.variable(builder_.integer(0));
  builder_.when(builder_.less(row, rows_.end), [&] {
    const Lanes within = builder_.minus(step, unchecked(row, 0));
    builder_.set(skipped, builder_.apply(Op::bit_and, within, builder_.apply(Op::negate, length_)));
  });
  return {.row = row, .skipped = builder_.get(skipped)};
}

Lanes RowBlock::end_row() const {
  return builder_.plus(end_.row, builder_.convert(builder_.less(builder_.integer(0), end_.skipped), Type::i64));
}

std::pair<Lanes, Lanes> RowBlock::enter(Lanes row) const {
  emitter_.bind(kernel_.indices[0], row);
  const Lanes begin = bound(0);
  const Lanes end = bound(1);
  return {builder_.plus(begin, builder_.select(builder_.equal(row, begin_.row), begin_.skipped, builder_.integer(0))),
          builder_.select(builder_.equal(row, end_.row), builder_.plus(begin, end_.skipped), end)};
}

// A row starts where the one before it ended, and only the last can end early.
void RowBlock::walk(const std::function<void(Lanes, Lanes, Lanes)>& body) const {
  builder_.when(builder_.less(first_row(), end_row()), [&] {
    const Variable start = builder_.variable(builder_.integer(0));
    {
      const Emitter::Scope scope(emitter_);
      emitter_.bind(kernel_.indices[0], first_row());
      builder_.set(start, bound(0));
    }
    const Variable begin = builder_.variable(builder_.plus(builder_.get(start), begin_.skipped));
    builder_.for_range(first_row(), end_row(), 1, [&](Lanes row) {
      const Emitter::Scope scope(emitter_);
      emitter_.bind(kernel_.indices[0], row);
      emitter_.bind(kernel_.members.back().operation.as<ir::Fold>().row->begin, builder_.get(start));
      const Variable end = builder_.variable(bound(1));
      builder_.rarely(builder_.equal(row, end_.row), [&] { builder_.set(end, builder_.plus(bound(0), end_.skipped)); });
      body(row, builder_.get(begin), builder_.get(end));
      builder_.set(start, builder_.get(end));
      builder_.set(begin, builder_.get(end));
    });
  });
}

void RowBlock::deliver(Lanes row, const std::vector<Monoid>& folds, const std::vector<Total>& totals) const {
  const Lanes goes_on = builder_.equal(row, end_.row);
  const Lanes is_split = builder_.less(builder_.integer(0), begin_.skipped);
  const Lanes began_earlier = builder_.equal(row, builder_.select(is_split, begin_.row, builder_.integer(-1)));
  const auto park = [&] {
    const Lanes place = builder_.plus(builder_.plus(number_, number_), builder_.convert(goes_on, Type::i64));
    for (std::size_t k = 0; k < folds.size(); ++k) folds[k].store_partials(place, totals[k], 1);
  };
  builder_.rarely(builder_.apply(Op::bit_or, goes_on, began_earlier), park, [&] { publish(folds, totals); });
}

void RowBlock::publish(const std::vector<Monoid>& folds, const std::vector<Total>& totals) const {
  const Emitter::Scope scope(emitter_);
  for (std::size_t k = 0; k < folds.size(); ++k) folds[k].conclude(totals[k]);
  emit_final_stores(emitter_);
}

Lanes RowBlock::ends_long_row() const {
  return builder_.both(builder_.less(builder_.integer(0), begin_.skipped), builder_.less(begin_.row, end_.row));
}

Lanes RowBlock::parts() const {
  return builder_.plus(builder_.apply(Op::shift_right, begin_.skipped, builder_.apply(Op::trailing_zeros, length_)), 1);
}

Lanes RowBlock::place_of_part(Lanes part) const {
  const Lanes block = builder_.minus(builder_.plus(number_, part), builder_.plus(parts(), -1));
  return builder_.plus(builder_.plus(block, block), builder_.convert(builder_.less(block, number_), Type::i64));
}

} // namespace espalier::detail::codegen
