#include "codegen/sweep.hpp"

namespace espalier::detail::codegen {
namespace {

Lanes extent_of(Emitter& emitter, ir::Id index) { return emitter(emitter.frame().program()[index].operands[0]); }

std::vector<Lanes> unravel(Emitter& emitter, const ir::Ids& indices, Lanes position) {
  Builder& builder = emitter.builder();
  std::vector<Lanes> values(indices.size(), position);
  for (std::size_t axis = indices.size(); axis-- > 1;) {
    const Lanes extent = extent_of(emitter, indices[axis]);
    values[axis - 1] = builder.apply(Op::divide, values[axis], extent);
    values[axis] = builder.minus(values[axis], builder.times(values[axis - 1], extent));
  }
  return values;
}

/// Runs `index` from `first` for `length` positions, of which the first is `position`.
void sweep_row(Emitter& emitter, ir::Id index, Lanes first, Lanes length, Lanes position,
               const std::function<void(const Stride&)>& body) {
  Builder& builder = emitter.builder();
  const int lanes = emitter.lanes();
  const Lanes leftover = builder.apply(Op::bit_and, length, builder.integer(lanes - 1));
  const Lanes whole = builder.minus(length, leftover);
  builder.for_range(builder.integer(0), whole, lanes, [&](Lanes k) {
    const Emitter::Scope scope(emitter);
    emitter.bind_consecutive(index, builder.plus(first, k));
    body({.position = builder.plus(position, k), .leftover = std::nullopt});
  });
  if (lanes == 1) return;
  builder.when(builder.less(builder.integer(0), leftover), [&] {
    const Lanes active =
        builder.less(builder.convert(builder.lane_numbers(lanes), Type::i32), builder.convert(leftover, Type::i32));
    const Emitter::Scope scope(emitter, active);
    emitter.bind_consecutive(index, builder.plus(first, whole));
    body({.position = builder.plus(position, whole), .leftover = leftover});
  });
}

} // namespace

void bind_position(Emitter& emitter, const ir::Ids& indices, Lanes position) {
  const std::vector<Lanes> values = unravel(emitter, indices, position);
  for (std::size_t axis = 0; axis < indices.size(); ++axis) emitter.bind(indices[axis], values[axis]);
}

void sweep(Emitter& emitter, const ir::Ids& indices, Lanes begin, Lanes end, const ir::Ids& work,
           const std::function<void(const Stride&)>& body) {
  Builder& builder = emitter.builder();
  const Emitter::Scope whole(emitter);
  if (indices.empty()) {
    body({.position = begin, .leftover = std::nullopt});
    return;
  }
  if (indices.size() == 1) {
    builder.when(builder.less(begin, end), [&] {
      emitter.hoist(work, indices);
      sweep_row(emitter, indices[0], begin, builder.minus(end, begin), begin, body);
    });
    return;
  }
  // The indices are counted up like an odometer, so that only the start needs a division.
  std::vector<Variable> counters;
  for (const Lanes value : unravel(emitter, indices, begin)) counters.push_back(builder.variable(value));
  const Variable position = builder.variable(begin);
  builder.loop([&] { return builder.less(builder.get(position), end); },
               [&] {
                 const Emitter::Scope row(emitter);
                 for (std::size_t axis = 0; axis + 1 < indices.size(); ++axis)
                   emitter.bind(indices[axis], builder.get(counters[axis]));
                 emitter.hoist(work, {indices.back()});
                 const Lanes at = builder.get(position);
                 const Lanes first = builder.get(counters.back());
                 const Lanes length = builder.apply(Op::min, builder.minus(extent_of(emitter, indices.back()), first),
                                                    builder.minus(end, at));
                 sweep_row(emitter, indices.back(), first, length, at, body);
                 builder.set(position, builder.plus(at, length));
                 builder.set(counters.back(), builder.integer(0));
                 Lanes carry = builder.boolean(true);
                 for (std::size_t axis = indices.size() - 1; axis-- > 0;) {
                   const Lanes next = builder.plus(builder.get(counters[axis]), builder.convert(carry, Type::i64));
                   carry = axis == 0 ? builder.boolean(false) : builder.equal(next, extent_of(emitter, indices[axis]));
                   builder.set(counters[axis], builder.select(carry, builder.integer(0), next));
                 }
               });
}

} // namespace espalier::detail::codegen
