// What is known of how a position changes across the lanes, and the load or store that suits it. Whatever is not
// known is a gather or a scatter.
#include "codegen/emitter.hpp"

#include "evaluate.hpp"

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

/// Computes now with indices that are a constant in each lane, as within a cell, so that their loads are shuffles.
std::optional<Position> Emitter::constant_lanes(const ir::Instruction& instruction) {
  if (instruction.type != Type::i64 && instruction.type != Type::boolean) return std::nullopt;
  std::array<std::vector<std::int64_t>, 3> operands;
  bool is_vector = false;
  for (std::size_t k = 0; k < instruction.operands.size(); ++k) {
    const Lanes operand = known(instruction.operands[k]).position.lanes;
    if (operand.type != Type::i64 && operand.type != Type::boolean) return std::nullopt;
    const std::optional<std::int64_t> everywhere = Builder::known(operand);
    operands.at(k) = everywhere ? std::vector(to_bits(lanes_), *everywhere) : Builder::known_lanes(operand);
    if (std::ssize(operands.at(k)) != lanes_) return std::nullopt;
    is_vector = is_vector || operand.is_vector();
  }
  if (!is_vector) return std::nullopt;
  const auto bits = [&](std::size_t k, std::size_t lane) -> Bits {
    if (k >= instruction.operands.size()) return 0;
    return to_bits(operands.at(k)[lane]) & (program_[instruction.operands[k]].type == Type::i64 ? ~Bits{0} : 1U);
  };
  std::vector<Lanes> each;
  for (std::size_t lane = 0; lane < to_bits(lanes_); ++lane)
    each.push_back(builder_.constant(instruction.type,
                                     evaluate(instruction.op, instruction.type, program_[instruction.operands[0]].type,
                                              bits(0, lane), bits(1, lane), bits(2, lane))));
  Position result{.lanes = builder_.vector_of(each)};
  if (instruction.type == Type::boolean) return result;
  result.first = each[0];
  result.pattern = builder_.minus(result.lanes, each[0]);
  if (const std::int64_t step = Builder::known_lanes(*result.pattern)[1];
      Builder::same(*result.pattern, builder_.times(builder_.lane_numbers(lanes_), builder_.integer(step))))
    result.stride = builder_.integer(step);
  return result;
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
  // A scan or a fold pauses after each block, which stops the hardware prefetcher, so software prefetch always helps
  // it.
  const ir::Kernel& kernel = frame_.kernel();
  const bool pauses = kernel.traits.scans() || (kernel.traits.folds() && !kernel.interiors[0]);
  const bool gains = builder_.target().tuning.prefetches_maps || pauses || std::abs(stride) > 1;
  if (prefetched_vectors_ > 0 && gains && at.first && stride != 0 && std::abs(stride) <= widest_shuffled_stride &&
      !Builder::known(*at.first))
    builder_.prefetch(array, *at.first, prefetched_vectors_ * lanes_ * static_cast<int>(std::abs(stride)),
                      stride > 0 ? 1 : -1);
  const bool lacks_masks = size_of(array.type) < 4 && !builder_.target().has_masks_for(array.type);
  if (at.pattern && lacks_masks && !Builder::known_lanes(active).empty()) return load_by_pattern(array, at, guard);
  if (at.first && stride == 1) return builder_.load(array, *at.first, lanes_, active);
  if (at.first && stride == -1)
    return builder_.reverse(
        builder_.load(array, builder_.plus(*at.first, 1 - lanes_), lanes_, builder_.reverse(active)));
  if (at.first && stride > 1 && stride <= std::min<std::int64_t>(widest_shuffled_stride, lanes_) &&
      Builder::is_true(mask_) && !builder_.target().is_gpu()) {
    const auto strided = [&] { return builder_.load_strided(array, *at.first, lanes_, static_cast<int>(stride)); };
    if (Builder::is_true(guard)) return strided();
    // A checked read has all of its lanes, unless it is about to fail.
    return load_or_gather(builder_, builder_.any(builder_.apply(Op::bit_not, guard)), array, at.lanes, guard, strided);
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

// Lanes that are known to be idle stay between the others. If any other is idle, its element may not exist.
Lanes Emitter::load_by_pattern(Pointer array, const Position& at, Lanes guard) {
  const Lanes active = builder_.broadcast(builder_.both(mask_, guard), lanes_);
  const Lanes expected = !Builder::known_lanes(active).empty()  ? active
                         : !Builder::known_lanes(mask_).empty() ? mask_
                                                                : builder_.broadcast(builder_.boolean(true), lanes_);
  const std::vector<std::int64_t> is_used = Builder::known_lanes(expected);
  std::vector<std::int64_t> offsets = Builder::known_lanes(at.pattern.value());
  std::vector<std::int64_t> used;
  for (std::size_t k = 0; k < offsets.size(); ++k) {
    if (is_used[k] != 0) used.push_back(offsets[k]);
  }
  const auto is_far = [](std::int64_t offset) { return offset > farthest_offset || offset < -farthest_offset; };
  if (used.empty() || std::ranges::any_of(used, is_far)) return builder_.gather(array, at.lanes, active);
  const auto [lowest, highest] = std::ranges::minmax(used);
  for (std::size_t k = 0; k < offsets.size(); ++k) {
    if (is_used[k] == 0) offsets[k] = at.known_stride() == 1 ? std::clamp(offsets[k], lowest, highest) : used[0];
  }
  const Lanes is_short = builder_.any(builder_.apply(Op::not_equal, active, expected));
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
