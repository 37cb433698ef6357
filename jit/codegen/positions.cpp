// What is known of how a position changes across the lanes, and the load or store that suits it. Whatever is not
// known is a gather or a scatter.
#include "codegen/emitter.hpp"

#include <algorithm>

namespace espalier::detail::codegen {
namespace {

constexpr std::int64_t widest_shuffled_stride = 8;
constexpr std::int64_t farthest_offset = std::int64_t{1} << 48;

/// Gathers where `is_irregular` holds, which is rare.
Lanes load_or_gather(Builder& builder, Lanes is_irregular, Pointer array, Lanes positions, Lanes active,
                     const std::function<Lanes()>& load) {
  const Variable result = builder.variable(builder.constant(array.type, 0), positions.count);
  builder.rarely(
      is_irregular, [&] { builder.set(result, builder.gather(array, positions, active)); },
      [&] { builder.set(result, load()); });
  return builder.get(result);
}

} // namespace

/// Whether an index that is cut to 32 bits, moved, or widened again still rises by 1 unless it overflows.
bool Emitter::stays_in_order(const ir::Instruction& instruction) const {
  const Position& first = known(instruction.operands[0]).position;
  const Position& last = known(instruction.operands.back()).position;
  if (instruction.op == Op::cast) {
    if (instruction.type == Type::i32) return first.lanes.type == Type::i64 && first.known_stride() == 1;
    return instruction.type == Type::i64 && first.lanes.type == Type::i32 && first.wraps;
  }
  const bool moves = instruction.op == Op::add || instruction.op == Op::subtract;
  return (moves && first.wraps && !last.lanes.is_vector()) ||
         (instruction.op == Op::add && last.wraps && !first.lanes.is_vector());
}

void Emitter::follow_stride(const ir::Instruction& instruction, Position& result) {
  const Op op = instruction.op;
  Position a = known(instruction.operands[0]).position;
  Position b = known(instruction.operands[1]).position;
  const bool clamps = op == Op::min || op == Op::max;
  if (!a.lanes.is_vector() && (op == Op::add || op == Op::multiply || clamps)) std::swap(a, b);
  const bool turns = op == Op::wrap || op == Op::mirror;
  if (!b.lanes.is_vector() &&
      (turns || clamps ? a.wraps || a.known_stride() == 1 : a.wraps && (op == Op::add || op == Op::subtract))) {
    result.wraps = true;
    result.leaps = a.leaps || (turns && a.wraps);
    return;
  }
  if (a.pattern || b.pattern) {
    follow_pattern(op, a, b, result);
    return;
  }
  if (op == Op::multiply && a.first && a.stride && !b.lanes.is_vector()) {
    result.first = builder_.times(*a.first, b.lanes);
    result.stride = builder_.times(*a.stride, b.lanes);
  }
  if ((op == Op::add || op == Op::subtract) && (a.first || !a.lanes.is_vector()) && (b.first || !b.lanes.is_vector())) {
    result.first = builder_.apply(op, a.first.value_or(a.lanes), b.first.value_or(b.lanes));
    result.stride = builder_.apply(op, a.stride.value_or(builder_.integer(0)), b.stride.value_or(builder_.integer(0)));
  }
}

void Emitter::follow_pattern(Op op, const Position& a, const Position& b, Position& result) {
  const auto follows = [](const Position& at) { return at.pattern || !at.lanes.is_vector(); };
  const bool scales = op == Op::multiply && !b.lanes.is_vector();
  if (!follows(a) || !follows(b) || (op != Op::add && op != Op::subtract && !scales)) return;
  result.first = builder_.apply(op, a.first.value_or(a.lanes), b.first.value_or(b.lanes));
  result.pattern = builder_.apply(op, a.pattern.value_or(builder_.integer(0)),
                                  scales ? b.lanes : b.pattern.value_or(builder_.integer(0)));
  if (Builder::same(*result.pattern, builder_.lane_numbers(lanes_))) result.stride = builder_.integer(1);
}

Lanes Emitter::load(const ir::Instruction& instruction) {
  const Pointer array = known(instruction.operands[0]).array;
  const Lanes guard = known(instruction.operands[1]).position.lanes;
  const Position& at = known(instruction.operands[2]).position;
  if (!at.lanes.is_vector()) return builder_.load(array, at.lanes, 1, guard);
  if (const std::optional<ir::Id> index = ir::byte_table_index(program_, instruction);
      index && builder_.target().avx2 && lanes_ >= 16)
    return builder_.look_up(array, known(*index).position.lanes);
  const Lanes active = builder_.both(mask_, guard);
  const std::int64_t stride = at.known_stride().value_or(0);
  // Asking ahead gains a plain walk a tenth on Zen 3, and costs it more on Zen 5. A scan, which pauses, always gains.
  const bool gains = !builder_.target().avx512 || frame_.kernel().traits.scans || std::abs(stride) > 1;
  if (prefetches_ && gains && at.first && stride != 0 && std::abs(stride) <= widest_shuffled_stride &&
      !Builder::known(*at.first))
    builder_.prefetch(array, *at.first, lanes_ * static_cast<int>(std::abs(stride)), stride > 0 ? 1 : -1);
  if (at.first && stride == 1) return builder_.load(array, *at.first, lanes_, active);
  if (at.first && stride == -1)
    return builder_.reverse(
        builder_.load(array, builder_.plus(*at.first, 1 - lanes_), lanes_, builder_.reverse(active)));
  if (at.first && stride > 1 && stride <= std::min<std::int64_t>(widest_shuffled_stride, lanes_) &&
      Builder::is_true(active) && !builder_.target().is_gpu()) {
    return builder_.load_strided(array, *at.first, lanes_, static_cast<int>(stride));
  }
  if (at.pattern) return load_by_pattern(array, at, guard);
  if (!at.wraps) return builder_.gather(array, at.lanes, active);
  const Lanes first = builder_.lane(at.lanes, builder_.integer(0));
  const Lanes jumps =
      at.leaps
          ? builder_.any(builder_.apply(Op::not_equal, at.lanes, builder_.plus(first, builder_.lane_numbers(lanes_))))
          : builder_.apply(Op::not_equal, builder_.lane(at.lanes, builder_.integer(lanes_ - 1)),
                           builder_.plus(first, lanes_ - 1));
  return load_or_gather(builder_, jumps, array, at.lanes, active,
                        [&] { return builder_.load(array, first, lanes_, active); });
}

// Lanes that are known to be idle repeat the first. If any other is idle, its element may not exist.
Lanes Emitter::load_by_pattern(Pointer array, const Position& at, Lanes guard) {
  const Lanes active = builder_.both(mask_, guard);
  std::vector<std::int64_t> offsets = Builder::known_lanes(at.pattern.value());
  const auto is_far = [](std::int64_t offset) { return offset > farthest_offset || offset < -farthest_offset; };
  if (offsets.empty() || std::ranges::any_of(offsets, is_far)) return builder_.gather(array, at.lanes, active);
  const std::vector<std::int64_t> is_used = Builder::known_lanes(mask_);
  const bool knows_mask = !is_used.empty() && is_used[0] != 0;
  for (std::size_t k = 0; knows_mask && k < offsets.size(); ++k) offsets[k] = is_used[k] != 0 ? offsets[k] : offsets[0];
  const Lanes is_short =
      builder_.any(builder_.apply(Op::not_equal, active, knows_mask ? mask_ : builder_.boolean(true)));
  return load_or_gather(builder_, is_short, array, at.lanes, active,
                        [&] { return builder_.load_pattern(array, at.first.value(), offsets); });
}

void Emitter::store(Pointer array, const Position& at, Lanes value, Lanes streaming) {
  const std::int64_t stride = at.known_stride().value_or(0);
  if (!at.lanes.is_vector()) {
    builder_.store(array, at.lanes, builder_.lane(value, builder_.integer(0)));
    return;
  }
  value = builder_.broadcast(value, lanes_);
  if (!at.first || (stride != 1 && stride != -1)) {
    builder_.scatter(array, at.lanes, value, mask_);
    return;
  }
  const Lanes lowest = stride == 1 ? *at.first : builder_.plus(*at.first, 1 - lanes_);
  if (stride == -1) value = builder_.reverse(value);
  if (Builder::is_true(mask_)) {
    builder_.store_streaming(array, lowest, value, streams(streaming));
  } else {
    builder_.store(array, lowest, value, stride == 1 ? mask_ : builder_.reverse(mask_));
  }
}

} // namespace espalier::detail::codegen
