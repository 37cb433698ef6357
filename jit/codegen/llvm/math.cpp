// Math functions: calls of SLEEF's vector entry points, inline arithmetic, or on a GPU calls of libdevice.
#include "codegen/llvm/builder_state.hpp"
#include "inline_math.hpp"
#include "math_library.hpp"

#include <espalier/error.hpp>

#include <llvm/Analysis/VectorUtils.h>

#include <cmath>

namespace espalier::detail::codegen {
namespace {

// Beyond this many inline copies, a kernel calls one shared copy, so that a long chain of them compiles as fast as
// library calls do.
constexpr int most_inlined = 24;

llvm::Function* declare(Builder::State& state, const std::string& name, llvm::Type* type, std::size_t arity) {
  llvm::FunctionCallee callee =
      state.module.getOrInsertFunction(name, llvm::FunctionType::get(type, std::vector(arity, type), false));
  auto* function = llvm::cast<llvm::Function>(callee.getCallee());
  function->setDoesNotAccessMemory();
  function->setDoesNotThrow();
  function->setWillReturn();
  function->setSpeculatable();
  return function;
}

llvm::Function* shared_copy(Builder& builder, Op op, Type type, int width) {
  Builder::State& state = builder.state();
  const std::string name = std::string(name_of(op)) + "." + name_of(type) + "." + std::to_string(width);
  llvm::Function* function = declare(state, name, state.type_of(type, width), 1);
  if (!function->empty()) return function;
  function->setLinkage(llvm::Function::InternalLinkage);
  function->addFnAttrs(
      llvm::AttrBuilder(state.ir.getContext(), state.ir.GetInsertBlock()->getParent()->getAttributes().getFnAttrs()));
  const llvm::IRBuilderBase::InsertPointGuard guard(state.ir);
  state.ir.SetInsertPoint(llvm::BasicBlock::Create(state.ir.getContext(), "entry", function));
  state.ir.CreateRet(
      inline_math(builder, op, type, {.value = function->getArg(0), .type = type, .count = width}).value);
  return function;
}

llvm::Function* library_function(Builder& builder, Op op, Type type, int width, std::size_t arity) {
  const std::string name = math_symbol(op, type, width, builder.target().has_fused_math);
  if (name.empty()) throw Error(std::string("the installed SLEEF lacks a deterministic ") + name_of(op));
  return declare(builder.state(), name, builder.state().type_of(type, width), arity);
}

Lanes is_outside(Builder& builder, Lanes a, Lanes b, TrustedRange range) {
  const auto bound = [&](double value) { return builder.convert(builder.constant(Type::f64, to_bits(value)), a.type); };
  const Lanes tested = b.value != nullptr ? builder.apply(Op::divide, a, b) : a;
  return builder.apply(Op::bit_or, builder.less(tested, bound(range.lowest)),
                       builder.less(bound(range.highest), tested));
}

/// Gives `result`, unless SLEEF may be wrong in some lane. In that case the runtime computes each lane.
Lanes corrected(Builder& builder, Op op, Lanes a, Lanes b, Lanes result, Lanes is_doubtful) {
  const Variable chosen = builder.variable(result);
  builder.rarely(builder.any(is_doubtful), [&] {
    const Pointer results = builder.scratch(a.type, a.count);
    builder.for_range(builder.integer(0), builder.integer(a.count), 1, [&](Lanes k) {
      const auto word = [&](Lanes operand) { return builder.to_word(builder.lane(operand, k)); };
      const Lanes bits = builder.call("espalier_math",
                                      {builder.integer(static_cast<int>(op)), builder.integer(static_cast<int>(a.type)),
                                       word(a), word(b.value != nullptr ? b : a)});
      builder.store(results, k, builder.from_word(bits, a.type));
    });
    builder.set(chosen, builder.load(results, builder.integer(0), a.count));
  });
  return builder.get(chosen);
}

Lanes on_gpu(Builder& builder, Op op, Lanes a, Lanes b) {
  Builder::State& state = builder.state();
  const std::string name = std::string("__nv_") + name_of(op) + (a.type == Type::f32 ? "f" : "");
  llvm::Function* function = declare(state, name, state.type_of(a.type), b.value != nullptr ? 2 : 1);
  std::vector<Lanes> results;
  for (int k = 0; k < a.count; ++k) {
    std::vector arguments{builder.lane(a, builder.integer(k)).value};
    if (b.value != nullptr) arguments.push_back(builder.lane(b, builder.integer(k)).value);
    results.push_back({.value = state.ir.CreateCall(function, arguments), .type = a.type});
  }
  return builder.vector_of(results);
}

/// libdevice's `hypot` may round up, and so gives infinity for the largest number. Where one side is too short to
/// matter, the other is the correctly rounded result.
Lanes hypot_on_gpu(Builder& builder, Lanes a, Lanes b) {
  const Lanes x = builder.apply(Op::abs, a);
  const Lanes y = builder.apply(Op::abs, b);
  const Lanes margin = builder.convert(builder.integer(a.type == Type::f32 ? 1 << 13 : 1 << 27), a.type);
  const auto is_negligible = [&](Lanes side, Lanes other) { return builder.less(builder.times(side, margin), other); };
  return builder.select(is_negligible(y, x), x,
                        builder.select(is_negligible(x, y), y, on_gpu(builder, Op::hypot, a, b)));
}

Lanes on_cpu(Builder& builder, Op op, Lanes a, Lanes b) {
  Builder::State& state = builder.state();
  const bool is_ours = has_inline_form(op) && builder.target().has_fused_math;
  if (is_ours && state.inlined_math++ < most_inlined) return inline_math(builder, op, a.type, a);
  const int width = std::min(a.count, builder.target().vector_bits / width_of(a.type));
  const bool is_binary = b.value != nullptr;
  llvm::Function* function = is_ours ? shared_copy(builder, op, a.type, width)
                                     : library_function(builder, op, a.type, width, is_binary ? 2 : 1);
  std::vector<llvm::Value*> parts;
  for (int first = 0; first < a.count; first += width) {
    std::vector arguments{part_of(builder, a, first, width).value};
    if (is_binary) arguments.push_back(part_of(builder, b, first, width).value);
    parts.push_back(state.ir.CreateCall(function, arguments));
  }
  Lanes result = a;
  result.value = parts.size() == 1 ? parts[0] : llvm::concatenateVectors(state.ir, parts);
  // SLEEF's `pow` gives infinity for results within two millionths of the largest `double`.
  if (op == Op::pow && a.type == Type::f64)
    return corrected(builder, op, a, b, result,
                     builder.equal(builder.apply(Op::abs, result), builder.constant(a.type, to_bits(HUGE_VAL))));
  const std::optional<TrustedRange> range = trusted_range(op, a.type);
  return range ? corrected(builder, op, a, b, result, is_outside(builder, a, b, *range)) : result;
}

/// The exponents 1 and 2 need no library. They are found by their values, so the bits are the same whether or not the
/// exponent is a constant.
Lanes power(Builder& builder, Lanes base, Lanes exponent) {
  const auto is = [&](std::int64_t number) {
    return builder.equal(exponent, builder.convert(builder.integer(number), base.type));
  };
  const Lanes is_hard = builder.apply(Op::bit_not, builder.apply(Op::bit_or, is(1), is(2)));
  const Variable result = builder.variable(builder.select(is(1), base, builder.times(base, base)));
  builder.when(builder.any(is_hard), [&] {
    const Lanes general = (builder.target().is_gpu() ? on_gpu : on_cpu)(builder, Op::pow, base, exponent);
    builder.set(result, builder.select(is_hard, general, builder.get(result)));
  });
  return builder.get(result);
}

} // namespace

Lanes Builder::math(Op op, Lanes a, Lanes b) {
  if (op == Op::pow) return power(*this, a, b);
  if (!target_.is_gpu()) return on_cpu(*this, op, a, b);
  return op == Op::hypot ? hypot_on_gpu(*this, a, b) : on_gpu(*this, op, a, b);
}

} // namespace espalier::detail::codegen
