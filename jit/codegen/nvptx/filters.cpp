#include "codegen/nvptx/filters.hpp"

#include "codegen/nvptx/primitives.hpp"

#include <algorithm>
#include <stdexcept>

namespace espalier::detail::codegen::nvptx {

using gpu::warp_size;

Filters::Filters(const Context& context, const Team& team, ColumnMemory& memory)
    : context_(context), builder_(context.builder), emitter_(context.emitter), team_(team), lanes_(emitter_.lanes()),
      run_(memory.run()) {
  if (run_ > 32 || lanes_ > 4)
    throw std::logic_error("espalier: internal error: a thread has too many elements of a filter");
  for (const ir::Member& member : context.kernel.members) {
    if (member.operation.code() != ir::Code::filter) continue;
    auto selection = std::ranges::find(selections_, member.operation.keep, &Selection::keep);
    if (selection == selections_.end())
      selection = selections_.insert(
          selection, {.keep = member.operation.keep, .kept = builder_.variable(builder_.constant(Type::u32, 0))});
    const ir::Id element = member.operation.elements[0];
    selection->fields.push_back({.element = element,
                                 .output = member.outputs[0],
                                 .column = memory.column(context.kernel.program[element].type, run_)});
  }
}

void Filters::fill(Lanes step, Lanes slot) const {
  for (const Selection& selection : selections_) {
    const Lanes keeps = builder_.broadcast(builder_.both(emitter_.mask(), emitter_(selection.keep)), lanes_);
    const Lanes first = builder_.convert(builder_.times(step, builder_.integer(lanes_)), Type::u32);
    const Lanes bits = builder_.apply(Op::shift_left, builder_.convert(builder_.mask_bits(keeps), Type::u32), first);
    builder_.set(selection.kept, builder_.apply(Op::bit_or, builder_.get(selection.kept), bits));
    for (const Field& field : selection.fields)
      builder_.store(field.column, slot, builder_.broadcast(emitter_(field.element), lanes_));
  }
}

Lanes Filters::is_kept(const Selection& selection, int item) const {
  const Lanes bit = builder_.constant(Type::u32, Bits{1} << item);
  return builder_.convert(builder_.apply(Op::bit_and, builder_.get(selection.kept), bit), Type::boolean);
}

// A step keeps at most 128 elements, so the counts of four steps are scanned as the bytes of one word.
std::vector<Lanes> Filters::places_of(const Selection& selection) const {
  const auto word = [&](int value) { return builder_.constant(Type::u32, to_bits(value)); };
  const auto part = [&](Lanes all, int first, int bits) {
    return builder_.apply(Op::bit_and, builder_.apply(Op::shift_right, all, word(first)), word((1 << bits) - 1));
  };
  std::vector<Lanes> places;
  Lanes count = word(0);
  for (int first = 0; first < run_ / lanes_; first += 4) {
    const int steps = std::min(4, (run_ / lanes_) - first);
    Lanes own = word(0);
    for (int k = 0; k < steps; ++k) {
      const Lanes kept = builder_.apply(Op::popcount, part(builder_.get(selection.kept), (first + k) * lanes_, lanes_));
      own = builder_.plus(own, builder_.apply(Op::shift_left, kept, word(8 * k)));
    }
    const Lanes scanned = team_.scan_warp(counting(builder_, Type::u32), {own})[0];
    const Lanes all = from_lane(builder_, scanned, builder_.integer(warp_size - 1));
    for (int k = 0; k < steps; ++k) {
      places.push_back(builder_.plus(count, part(builder_.minus(scanned, own), 8 * k, 8)));
      count = builder_.plus(count, part(all, 8 * k, 8));
    }
  }
  places.push_back(count);
  return places;
}

void Filters::pack(const Selection& selection, Pointer part, const std::vector<Lanes>& places) const {
  std::vector<Lanes> vectors;
  for (std::int64_t step = 0; step < run_ / lanes_; ++step)
    vectors.push_back(builder_.load(
        part, builder_.times(builder_.plus(team_.lane(), step * warp_size), builder_.integer(lanes_)), lanes_));
  barrier(builder_);
  for (int item = 0; const Lanes vector : vectors) {
    Lanes place = places[to_bits(item / lanes_)];
    for (int lane = 0; lane < lanes_; ++lane) {
      const Lanes is_wanted = is_kept(selection, item++);
      builder_.store(part, builder_.convert(place, Type::i64), builder_.lane(vector, builder_.integer(lane)),
                     is_wanted);
      place = builder_.plus(place, builder_.convert(is_wanted, Type::u32));
    }
  }
}

void Filters::copy_out(LookBack* look_back) const {
  const auto part_of = [&](const Field& field) {
    Pointer part = builder_.advanced(
        field.column, builder_.times(builder_.minus(team_.thread(), team_.lane()), builder_.integer(run_)));
    part.is_aligned = field.column.is_aligned;
    return part;
  };
  for (const Selection& selection : selections_) {
    const std::vector<Lanes> places = places_of(selection);
    const Team::Scanned by_warp = team_.scan_totals_of_warps(counting(builder_, Type::u32), {places.back()});
    const auto pack_all = [&] {
      for (const Field& field : selection.fields) pack(selection, part_of(field), places);
    };
    Lanes offset = builder_.convert(by_warp.before[0], Type::i64);
    if (look_back != nullptr) {
      const Lanes in_block = builder_.convert(by_warp.all[0], Type::i64);
      offset = builder_.plus(offset, look_back->exchange(counting(builder_, Type::i64), {in_block}, pack_all)[0]);
    } else {
      pack_all();
      barrier(builder_);
    }
    for (const Field& field : selection.fields) {
      const Pointer output = builder_.advanced(context_.frame.output(field.output, field.column.type), offset);
      builder_.for_range(team_.lane(), builder_.convert(places.back(), Type::i64), warp_size,
                         [&](Lanes k) { builder_.store(output, k, builder_.load(part_of(field), k)); });
    }
  }
}

} // namespace espalier::detail::codegen::nvptx
