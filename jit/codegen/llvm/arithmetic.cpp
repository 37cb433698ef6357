// Scalar operations at any width, without a branch or a call per lane.
#include "codegen/llvm/builder_state.hpp"

#include <limits>

namespace espalier::detail::codegen {
namespace {

namespace intrinsic = llvm::Intrinsic;

// Adding this to a whole number below 2^51 leaves that number in the low bits of the sum.
constexpr double integer_shifter = 0x1.8p52;

Lanes like(Lanes model, llvm::Value* value) { return {.value = value, .type = model.type, .count = model.count}; }

Lanes number_like(Builder& builder, Lanes model, std::int64_t value) {
  return builder.broadcast(builder.constant(model.type, to_bits(value)), model.count);
}

/// Applies a scalar operation to each lane in a loop, so that a rare path has only one copy of its code.
Lanes lane_by_lane(Builder& builder, Lanes a, Lanes b, const std::function<Lanes(Lanes, Lanes)>& operation) {
  const Pointer left = builder.scratch(a.type, a.count);
  const Pointer right = builder.scratch(a.type, a.count);
  builder.store(left, builder.integer(0), a);
  builder.store(right, builder.integer(0), b);
  builder.for_range(builder.integer(0), builder.integer(a.count), 1,
                    [&](Lanes k) { builder.store(left, k, operation(builder.load(left, k), builder.load(right, k))); });
  return builder.load(left, builder.integer(0), a.count);
}

/// For a divisor that is not zero. A signed divisor of -1 is handled apart, because x86 traps where it overflows.
Lanes native_quotient(Builder& builder, Lanes a, Lanes b) {
  auto& ir = builder.state().ir;
  if (!is_signed(a.type)) return like(a, ir.CreateUDiv(a.value, b.value));
  const Lanes negates = builder.equal(b, number_like(builder, b, -1));
  const Lanes safe = builder.select(negates, number_like(builder, b, 1), b);
  return builder.select(negates, builder.apply(Op::negate, a), like(a, ir.CreateSDiv(a.value, safe.value)));
}

/// No vector unit divides integers, but a floating quotient truncates to the right one while the operands are exact.
Lanes floating_quotient(Builder& builder, Lanes a, Lanes b) {
  if (size_of(a.type) <= 2) {
    const auto widen = [&](Lanes x) { return builder.convert(builder.convert(x, Type::i32), Type::f32); };
    llvm::Value* whole = builder.state().ir.CreateFPToSI(builder.apply(Op::divide, widen(a), widen(b)).value,
                                                         builder.state().type_of(Type::i32, a.count));
    return builder.convert({.value = whole, .type = Type::i32, .count = a.count}, a.type);
  }
  const Lanes shifter = builder.constant(Type::f64, to_bits(integer_shifter));
  const Lanes shifter_bits = builder.constant(Type::i64, to_bits(integer_shifter));
  const auto widen = [&](Lanes x) {
    return builder.minus(builder.reinterpret(builder.plus(builder.convert(x, Type::i64), shifter_bits), Type::f64),
                         shifter);
  };
  const Lanes whole = builder.apply(Op::trunc, builder.apply(Op::divide, widen(a), widen(b)));
  return builder.convert(builder.minus(builder.reinterpret(builder.plus(whole, shifter), Type::i64), shifter_bits),
                         a.type);
}

Lanes wide_quotient(Builder& builder, Lanes a, Lanes b) {
  const auto magnitude = [&](Lanes x) { return builder.reinterpret(builder.apply(Op::abs, x), Type::u64); };
  const Lanes large =
      builder.less(builder.constant(Type::u64, Bits{1} << 50U), builder.apply(Op::bit_or, magnitude(a), magnitude(b)));
  const Variable result = builder.variable(a);
  const auto native = [&](Lanes dividend, Lanes divisor) { return native_quotient(builder, dividend, divisor); };
  builder.rarely(
      builder.any(large), [&] { builder.set(result, lane_by_lane(builder, a, b, native)); },
      [&] { builder.set(result, floating_quotient(builder, a, b)); });
  return builder.get(result);
}

Lanes quotient(Builder& builder, Lanes a, Lanes b) {
  const Lanes zero = number_like(builder, a, 0);
  const Lanes by_zero = builder.equal(b, zero);
  const Lanes safe = builder.select(by_zero, number_like(builder, a, 1), b);
  if (!a.is_vector() || Builder::known(safe) || builder.target().is_gpu())
    return builder.select(by_zero, zero, native_quotient(builder, a, safe));
  return builder.select(by_zero, zero,
                        size_of(a.type) < 8 ? floating_quotient(builder, a, safe) : wide_quotient(builder, a, safe));
}

Lanes shift(Builder& builder, Op op, Lanes a, Lanes count) {
  auto& ir = builder.state().ir;
  const Lanes last = number_like(builder, a, width_of(a.type) - 1);
  const Lanes fits{.value = ir.CreateICmpULE(count.value, last.value), .type = Type::boolean, .count = a.count};
  llvm::Value* by = builder.select(fits, count, last).value;
  if (op == Op::shift_right && is_signed(a.type)) return like(a, ir.CreateAShr(a.value, by));
  return builder.select(fits, like(a, op == Op::shift_left ? ir.CreateShl(a.value, by) : ir.CreateLShr(a.value, by)),
                        number_like(builder, a, 0));
}

llvm::Value* compare(llvm::IRBuilder<>& ir, Op op, Lanes a, Lanes b) {
  using Compare = llvm::CmpInst;
  const auto choose = [&](Compare::Predicate floating, Compare::Predicate with_sign, Compare::Predicate without) {
    return ir.CreateCmp(is_floating(a.type) ? floating : is_signed(a.type) ? with_sign : without, a.value, b.value);
  };
  switch (op) {
  case Op::equal: return choose(Compare::FCMP_OEQ, Compare::ICMP_EQ, Compare::ICMP_EQ);
  case Op::not_equal: return choose(Compare::FCMP_UNE, Compare::ICMP_NE, Compare::ICMP_NE);
  case Op::less: return choose(Compare::FCMP_OLT, Compare::ICMP_SLT, Compare::ICMP_ULT);
  case Op::less_equal: return choose(Compare::FCMP_OLE, Compare::ICMP_SLE, Compare::ICMP_ULE);
  case Op::inside: return ir.CreateICmpULT(a.value, b.value);
  default: return ir.CreateExtractValue(ir.CreateBinaryIntrinsic(intrinsic::smul_with_overflow, a.value, b.value), 1);
  }
}

/// The minimum and maximum of x86 give their second operand for a NaN or for two zeros. Applying them in both orders
/// and joining the bits takes half the instructions of LLVM's own expansion, and a third of its latency.
Lanes floating_extreme(Builder& builder, Op op, Lanes a, Lanes b) {
  auto& ir = builder.state().ir;
  const Processor& target = builder.target();
  // A GPU has the whole operation only for `float`, from sm_80 on.
  if (target.is_gpu() ? a.type == Type::f32 && target.capability >= 80 : !target.x86)
    return like(a, ir.CreateBinaryIntrinsic(op == Op::min ? intrinsic::minimum : intrinsic::maximum, a.value, b.value));
  const Type bits = integer_type(size_of(a.type), true);
  const auto choose = [&](Lanes first, Lanes second) {
    const Lanes wins = op == Op::min ? builder.less(first, second) : builder.less(second, first);
    return builder.reinterpret(builder.select(wins, first, second), bits);
  };
  const Lanes one = choose(a, b);
  const Lanes other = choose(b, a);
  if (op == Op::min) return builder.reinterpret(builder.apply(Op::bit_or, one, other), a.type);
  const Lanes both = builder.apply(Op::bit_and, one, other);
  const Lanes unordered = like(both, ir.CreateSExt(ir.CreateFCmpUNO(a.value, b.value), both.value->getType()));
  return builder.reinterpret(builder.apply(Op::bit_or, both, unordered), a.type);
}

llvm::Value* floating(Builder& builder, Op op, Lanes a, Lanes b, Lanes c) {
  auto& ir = builder.state().ir;
  switch (op) {
  case Op::add: return ir.CreateFAdd(a.value, b.value);
  case Op::subtract: return ir.CreateFSub(a.value, b.value);
  case Op::multiply: return ir.CreateFMul(a.value, b.value);
  case Op::divide: return ir.CreateFDiv(a.value, b.value);
  case Op::negate: return ir.CreateFNeg(a.value);
  case Op::abs: return ir.CreateUnaryIntrinsic(intrinsic::fabs, a.value);
  case Op::min:
  case Op::max: return floating_extreme(builder, op, a, b).value;
  case Op::sqrt: return ir.CreateUnaryIntrinsic(intrinsic::sqrt, a.value);
  case Op::floor: return ir.CreateUnaryIntrinsic(intrinsic::floor, a.value);
  case Op::ceil: return ir.CreateUnaryIntrinsic(intrinsic::ceil, a.value);
  case Op::trunc: return ir.CreateUnaryIntrinsic(intrinsic::trunc, a.value);
  case Op::rint: return ir.CreateUnaryIntrinsic(intrinsic::rint, a.value);
  case Op::copysign: return ir.CreateBinaryIntrinsic(intrinsic::copysign, a.value, b.value);
  case Op::fma: return ir.CreateIntrinsic(intrinsic::fma, {a.value->getType()}, {a.value, b.value, c.value});
  default: return builder.math(op, a, b).value;
  }
}

/// Only an index that is more than a period away needs a division.
Lanes wrapped(Builder& builder, Lanes index, Lanes period) {
  const Lanes zero = number_like(builder, index, 0);
  const auto is_outside = [&](Lanes at) { return builder.apply(Op::bit_not, builder.apply(Op::inside, at, period)); };
  period = builder.apply(Op::max, period, number_like(builder, index, 1));
  const Lanes back = builder.select(builder.less(index, period), index, builder.minus(index, period));
  const Variable result =
      builder.variable(builder.select(builder.less(index, zero), builder.plus(index, period), back));
  builder.rarely(builder.any(is_outside(builder.get(result))), [&] {
    const auto remainder = [&](Lanes at, Lanes own) {
      const Lanes rest = like(at, builder.state().ir.CreateSRem(at.value, own.value));
      return builder.select(builder.less(rest, builder.integer(0)), builder.plus(rest, own), rest);
    };
    const bool is_native = !index.is_vector() || builder.target().is_gpu();
    builder.set(result, is_native ? remainder(index, period) : lane_by_lane(builder, index, period, remainder));
  });
  return builder.get(result);
}

Lanes mirrored(Builder& builder, Lanes index, Lanes extent) {
  const Lanes period = builder.apply(Op::max, builder.plus(builder.plus(extent, extent), -2), builder.integer(1));
  const Lanes place = wrapped(builder, index, period);
  return builder.apply(Op::min, place, builder.minus(period, place));
}

llvm::Value* integral(Builder& builder, Op op, Lanes a, Lanes b) {
  auto& ir = builder.state().ir;
  const bool with_sign = is_signed(a.type);
  switch (op) {
  case Op::add: return ir.CreateAdd(a.value, b.value);
  case Op::subtract: return ir.CreateSub(a.value, b.value);
  case Op::multiply: return ir.CreateMul(a.value, b.value);
  case Op::divide: return quotient(builder, a, b).value;
  case Op::modulo: return builder.minus(a, builder.times(quotient(builder, a, b), b)).value;
  case Op::negate: return ir.CreateNeg(a.value);
  case Op::abs: return with_sign ? ir.CreateBinaryIntrinsic(intrinsic::abs, a.value, ir.getFalse()) : a.value;
  case Op::min: return ir.CreateBinaryIntrinsic(with_sign ? intrinsic::smin : intrinsic::umin, a.value, b.value);
  case Op::max: return ir.CreateBinaryIntrinsic(with_sign ? intrinsic::smax : intrinsic::umax, a.value, b.value);
  case Op::bit_and: return ir.CreateAnd(a.value, b.value);
  case Op::bit_or: return ir.CreateOr(a.value, b.value);
  case Op::bit_xor: return ir.CreateXor(a.value, b.value);
  case Op::bit_not: return ir.CreateNot(a.value);
  case Op::popcount: return ir.CreateUnaryIntrinsic(intrinsic::ctpop, a.value);
  case Op::leading_zeros: return ir.CreateBinaryIntrinsic(intrinsic::ctlz, a.value, ir.getFalse());
  case Op::trailing_zeros: return ir.CreateBinaryIntrinsic(intrinsic::cttz, a.value, ir.getFalse());
  case Op::wrap: return wrapped(builder, a, b).value;
  case Op::mirror: return mirrored(builder, a, b).value;
  default: return shift(builder, op, a, b).value;
  }
}

/// LLVM's own saturating conversion goes lane by lane.
Lanes saturate(Builder& builder, Lanes value, Type type) {
  const auto [lowest, highest] = with_type(type, []<class T>(T) {
    return std::pair(to_bits(std::numeric_limits<T>::min()), to_bits(std::numeric_limits<T>::max()));
  });
  const Lanes low = builder.constant(type, lowest);
  const Lanes high = builder.constant(type, highest);
  const Lanes floor = builder.convert(low, value.type);
  const Lanes ceiling = builder.convert(high, value.type);
  const Lanes fits = builder.both(builder.less(floor, value), builder.less(value, ceiling));
  const Type wide = size_of(type) < 4 ? Type::i32 : type;
  const auto opcode = is_signed(wide) ? llvm::Instruction::FPToSI : llvm::Instruction::FPToUI;
  // Poison where it does not fit, so it may only pass through a `select` on `fits`.
  const Lanes whole{.value =
                        builder.state().ir.CreateCast(opcode, value.value, builder.state().type_of(wide, value.count)),
                    .type = wide,
                    .count = value.count};
  // At most one of the three is not 0. Given a choice among them, LLVM would widen each where the result is an index.
  const auto only_if = [&](Lanes holds, Lanes limit) {
    return builder.select(holds, limit, builder.constant(type, 0));
  };
  const Lanes limit = builder.apply(Op::bit_or, only_if(builder.apply(Op::less_equal, value, floor), low),
                                    only_if(builder.apply(Op::less_equal, ceiling, value), high));
  return builder.apply(Op::bit_or, only_if(fits, builder.convert(whole, type)), limit);
}

} // namespace

Lanes Builder::apply(Op op, Lanes a, Lanes b, Lanes c) {
  if (op == Op::select) return select(a, b, c);
  const int count = std::max({a.count, b.count, c.count});
  for (Lanes* operand : {&a, &b, &c}) {
    if (operand->value != nullptr) *operand = broadcast(*operand, count);
  }
  if (is_predicate(op)) return {.value = compare(state_->ir, op, a, b), .type = Type::boolean, .count = count};
  return like(a, is_floating(a.type) ? floating(*this, op, a, b, c) : integral(*this, op, a, b));
}

Lanes Builder::both(Lanes a, Lanes b) {
  if (is_true(a) || is_true(b)) return is_true(a) ? b : a;
  return apply(Op::bit_and, a, b);
}

Lanes Builder::select(Lanes condition, Lanes a, Lanes b) {
  const int count = std::max({condition.count, a.count, b.count});
  a = broadcast(a, count);
  b = broadcast(b, count);
  if (const std::optional<std::int64_t> chosen = known(condition)) return *chosen != 0 ? a : b;
  return like(a, state_->ir.CreateSelect(condition.value, a.value, b.value));
}

Lanes Builder::convert(Lanes value, Type type) {
  if (value.type == type) return value;
  if (type == Type::boolean) return apply(Op::not_equal, value, constant(value.type, 0));
  if (is_floating(value.type) && !is_floating(type)) return saturate(*this, value, type);
  llvm::Type* wanted = state_->type_of(type, value.count);
  const auto opcode = llvm::CastInst::getCastOpcode(value.value, is_signed(value.type), wanted, is_signed(type));
  return {.value = state_->ir.CreateCast(opcode, value.value, wanted), .type = type, .count = value.count};
}

Lanes Builder::reinterpret(Lanes value, Type type) {
  return {.value = state_->ir.CreateBitCast(value.value, state_->type_of(type, value.count)),
          .type = type,
          .count = value.count};
}

Lanes Builder::to_word(Lanes scalar) {
  return convert(is_floating(scalar.type) ? reinterpret(scalar, integer_type(size_of(scalar.type), false)) : scalar,
                 Type::i64);
}

Lanes Builder::from_word(Lanes word, Type type) {
  return is_floating(type) ? reinterpret(convert(word, integer_type(size_of(type), false)), type) : convert(word, type);
}

} // namespace espalier::detail::codegen
