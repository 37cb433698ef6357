#include "codegen/nvptx/collisions.hpp"

#include "codegen/nvptx/primitives.hpp"

namespace espalier::detail::codegen::nvptx {
namespace {

/// A bit for this thread, and for the active threads that have its target. Votes on one byte of a hash find candidates,
/// and each of those compares its target with that of the first. One whose target differs stays alone.
Lanes peers_of(Builder& builder, const Update& own, Lanes own_bit) {
  const Lanes product = builder.times(builder.convert(own.target, Type::u32), builder.constant(Type::u32, 0x9e3779b1));
  const Lanes hash = builder.apply(Op::shift_right, product, builder.constant(Type::u32, 24));
  const Lanes candidates = builder.apply(Op::bit_and, lanes_alike(builder, hash), ballot(builder, own.is_active));
  const Lanes first_target = from_lane(builder, own.target, builder.apply(Op::trailing_zeros, candidates));
  const Lanes matches = builder.both(own.is_active, builder.equal(own.target, first_target));
  return builder.select(matches, builder.apply(Op::bit_and, candidates, ballot(builder, matches)), own_bit);
}

} // namespace

// The peers form a tree. In each round, every thread takes the total of the next peer that is left, and then every
// second one drops out. Without a collision there is no round.
Update combined_in_warp(Builder& builder, const Update& own,
                        const std::function<Total(const Total&, const Total&)>& combine) {
  const Lanes one = builder.constant(Type::u32, 1);
  const Lanes earlier = earlier_lanes(builder);
  const Lanes own_bit = builder.plus(earlier, one);
  const Lanes peers = peers_of(builder, own, own_bit);
  const auto is_set = [&](Lanes bits) { return builder.convert(bits, Type::boolean); };
  const auto without = [&](Lanes bits, Lanes others) {
    return builder.apply(Op::bit_and, bits, builder.apply(Op::bit_not, others));
  };
  const Lanes earlier_peers = builder.apply(Op::bit_and, peers, earlier);
  const Variable rank = builder.variable(builder.apply(Op::popcount, earlier_peers));
  const Variable later = builder.variable(without(peers, builder.plus(earlier, own_bit)));
  const std::vector<Variable> total = variables_for(builder, own.values);
  builder.loop([&] { return is_set(ballot(builder, is_set(builder.get(later)))); },
               [&] {
                 Total next = get(builder, total);
                 for (Lanes& field : next)
                   field = from_lane(builder, field, builder.apply(Op::trailing_zeros, builder.get(later)));
                 const Lanes drops_out = is_set(builder.apply(Op::bit_and, builder.get(rank), one));
                 builder.set(later, builder.select(drops_out, builder.constant(Type::u32, 0), builder.get(later)));
                 builder.when(is_set(builder.get(later)),
                              [&] { set(builder, total, combine(get(builder, total), next)); });
                 builder.set(later, without(builder.get(later), ballot(builder, drops_out)));
                 builder.set(rank, builder.apply(Op::shift_right, builder.get(rank), one));
               });
  return {.is_active = builder.both(own.is_active, builder.apply(Op::bit_not, is_set(earlier_peers))),
          .target = own.target,
          .values = get(builder, total)};
}

} // namespace espalier::detail::codegen::nvptx
