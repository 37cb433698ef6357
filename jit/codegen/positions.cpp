// Works out how a position changes across the lanes, and picks the load or store that suits that. If nothing is known,
// it is a gather or a scatter.
#include "codegen/emitter.hpp"

#include "evaluate.hpp"
#include "ir/access_map.hpp"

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
bool Emitter::stays_in_order(const ir::Instruction& instruction) {
  if (const std::optional<ir::Id> operand = instruction.unary(Op::cast)) {
    const Position& from = known(*operand).position;
    if (instruction.type == Type::i32) return from.lanes.type == Type::i64 && located(*operand).known_stride() == 1;
    return instruction.type == Type::i64 && from.lanes.type == Type::i32 && from.mostly_consecutive;
  }
  const std::optional<ir::Binary> step = instruction.binary();
  if (!step || !is_one_of(step->op, Op::add, Op::subtract)) return false;
  const Position& left = known(step->left).position;
  const Position& right = known(step->right).position;
  return (left.mostly_consecutive && !right.lanes.is_vector()) ||
         (step->op == Op::add && right.mostly_consecutive && !left.lanes.is_vector());
}

/// Evaluates an operation at compile time if its operands are a constant in each lane, as the indices within a lane
/// span are. Loads at such positions become shuffles.
std::optional<Position> Emitter::constant_lanes(const ir::Apply& apply, Type type) {
  if (type != Type::i64 && type != Type::boolean) return std::nullopt;
  std::array<std::vector<std::int64_t>, 3> operands;
  bool is_vector = false;
  for (std::size_t k = 0; k < apply.operands.size(); ++k) {
    const Lanes operand = known(apply.operands[k]).position.lanes;
    if (operand.type != Type::i64 && operand.type != Type::boolean) return std::nullopt;
    const std::optional<std::int64_t> everywhere = Builder::known(operand);
    operands.at(k) = everywhere ? std::vector(to_bits(lanes_), *everywhere) : Builder::known_lanes(operand);
    if (std::ssize(operands.at(k)) != lanes_) return std::nullopt;
    is_vector = is_vector || operand.is_vector();
  }
  if (!is_vector) return std::nullopt;
  const auto bits = [&](std::size_t k, std::size_t lane) -> Bits {
    if (k >= apply.operands.size()) return 0;
    return to_bits(operands.at(k)[lane]) & (program_[apply.operands[k]].type == Type::i64 ? ~Bits{0} : 1U);
  };
  std::vector<Lanes> each;
  for (std::size_t lane = 0; lane < to_bits(lanes_); ++lane)
    each.push_back(builder_.constant(type, evaluate(apply.op, type, program_[apply.operands.front()].type,
                                                    bits(0, lane), bits(1, lane), bits(2, lane))));
  Position result{.lanes = builder_.vector_of(each)};
  if (type == Type::boolean) return result;
  result.first = each[0];
  result.pattern = builder_.minus(result.lanes, each[0]);
  if (const std::int64_t step = Builder::known_lanes(*result.pattern)[1];
      Builder::same(*result.pattern, builder_.times(builder_.lane_numbers(lanes_), builder_.integer(step))))
    result.stride = builder_.integer(step);
  return result;
}

/// Works out lane 0 of a sum or a product, and whether a clamped or wrapped position mostly rises by 1.
void Emitter::follow_lanes(ir::Binary step, Emitted& result) {
  const Op op = step.op;
  const bool clamps = op == Op::min || op == Op::max;
  const bool folds_back = op == Op::wrap || op == Op::mirror;
  if (!known(step.left).position.lanes.is_vector() && (op == Op::add || op == Op::multiply || clamps))
    std::swap(step.left, step.right);
  const Position& a = known(step.left).position;
  const Position& b = known(step.right).position;
  const bool adds = op == Op::add || op == Op::subtract;
  if (!b.lanes.is_vector() && (folds_back || clamps ? a.mostly_consecutive || located(step.left).known_stride() == 1
                                                    : a.mostly_consecutive && adds)) {
    result.position.mostly_consecutive = true;
    result.position.may_jump_forward = a.may_jump_forward || (folds_back && a.mostly_consecutive);
    return;
  }
  const auto has_first = [](const Position& at) { return at.first || !at.lanes.is_vector(); };
  result.is_sum = has_first(a) && has_first(b) && (adds || (op == Op::multiply && !b.lanes.is_vector()));
  if (result.is_sum) result.position.first = builder_.apply(op, a.first.value_or(a.lanes), b.first.value_or(b.lanes));
}

// The axes of the access map are the vectors whose lanes are known, such as the indices that the skeleton has bound.
Position Emitter::located(ir::Id id) {
  Position at = known(id).position;
  if (!known(id).is_sum) return at;
  const ir::Polynomial terms = ir::expand(program_, id, [&](ir::Id part) { return known(part).is_sum; });
  const ir::Ids axes = ir::factors_of(terms, [&](ir::Id factor) { return known(factor).position.lanes.is_vector(); });
  const auto all_have = [&](std::optional<Lanes> Position::* field) {
    return std::ranges::all_of(axes, [&](ir::Id axis) { return (known(axis).position.*field).has_value(); });
  };
  const bool by_pattern =
      std::ranges::any_of(axes, [&](ir::Id axis) { return known(axis).position.pattern.has_value(); });
  const auto spacing = by_pattern ? &Position::pattern : &Position::stride;
  if (axes.size() > ir::most_affine_axes || !all_have(spacing)) return {.lanes = at.lanes};
  const ir::AffineIndex index =
      ir::affine_index(terms, axes, [&](ir::Id factor, std::size_t axis) { return factor == axes[axis]; });
  Lanes sum = builder_.integer(0);
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    for (const auto& [factors, coefficient] : index.strides[axis]) {
      Lanes stride = builder_.constant(Type::i64, coefficient);
      for (const ir::Id factor : factors) stride = builder_.times(stride, known(factor).position.lanes);
      sum = builder_.plus(sum, builder_.times(*(known(axes[axis]).position.*spacing), stride));
    }
  }
  at.*spacing = sum;
  if (by_pattern && Builder::same(sum, builder_.lane_numbers(lanes_))) at.stride = builder_.integer(1);
  return at;
}

Lanes Emitter::load(const ir::Instruction& instruction) {
  const auto element = instruction.as<ir::Load>();
  const Pointer array = known(element.array).array;
  const Lanes guard = known(element.guard).position.lanes;
  const Position at = located(element.position);
  if (!at.lanes.is_vector()) return builder_.load(array, at.lanes, 1, guard);
  if (const std::optional<ir::Id> index = ir::byte_table_index(program_, instruction);
      index && builder_.target().avx2 && lanes_ >= 16)
    return builder_.look_up(array, known(*index).position.lanes);
  const Lanes active = builder_.both(mask_, guard);
  const std::int64_t stride = at.known_stride().value_or(0);
  // A scan or a fold pauses after each block, so it gains from software prefetch on every processor.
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
    // All lanes of a checked read are in bounds, unless it is about to fail.
    return load_or_gather(builder_, builder_.any(builder_.apply(Op::bit_not, guard)), array, at.lanes, guard, strided);
  }
  if (at.pattern) return load_by_pattern(array, at, guard);
  if (!at.mostly_consecutive) return builder_.gather(array, at.lanes, active);
  const Lanes first = builder_.lane(at.lanes, builder_.integer(0));
  const Lanes jumps =
      at.may_jump_forward
          ? builder_.any(builder_.apply(Op::not_equal, at.lanes, builder_.plus(first, builder_.lane_numbers(lanes_))))
          : builder_.apply(Op::not_equal, builder_.lane(at.lanes, builder_.integer(lanes_ - 1)),
                           builder_.plus(first, lanes_ - 1));
  return load_or_gather(builder_, jumps, array, at.lanes, active,
                        [&] { return builder_.load(array, first, lanes_, active); });
}

// Lanes that are idle at compile time get an offset between those of the others. If a lane is idle only at run time,
// its element may not exist, so the load falls back to a gather.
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
