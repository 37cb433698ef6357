// `exp` and `log` as plain arithmetic, within 1 ULP. Unlike a call, inline code overlaps with the work around it and
// spills no registers. Kernels and the host share these templates, so both give the same bits.
//
// A `Machine` has a type `Value`, and `constant`, `apply`, `select` and `reinterpret` as the kernel builder has them.
#pragma once

#include <espalier/detail/scalar.hpp>

#include <limits>
#include <numbers>
#include <span>

namespace espalier::detail {

/// The polynomials are Chebyshev fits, highest power first.
template <class T> struct MathConstants;

template <> struct MathConstants<double> {
  /// (e^r - 1 - r) / r², for |r| <= ln(2) / 2.
  static constexpr double exp_series[] = {0x1.1f7340dbc337ep-29,
                                          0x1.af4e554377204p-26,
                                          0x1.27e4db46cddd1p-22,
                                          0x1.71de01fdbf9cap-19,
                                          0x1.a01a01a6e1e2ap-16,
                                          0x1.a01a01abf85abp-13,
                                          0x1.6c16c16c162c3p-10,
                                          0x1.11111111100bep-7,
                                          0x1.5555555555556p-5,
                                          0x1.5555555555557p-3,
                                          0.5};
  /// (2 atanh(s) / s - 2) / s² as a function of s², for |s| <= 3 - 2√2.
  static constexpr double log_series[] = {0x1.2b5f68a50d903p-3, 0x1.39fdcceb4bb45p-3, 0x1.7462b91b8df65p-3,
                                          0x1.c71c62d5e53e0p-3, 0x1.2492492dfd86cp-2, 0x1.9999999995273p-2,
                                          0x1.5555555555558p-1};
  /// The first part of ln(2) is short, so that its multiples are exact.
  static constexpr double ln2_high = 0x1.62e42fefa4p-1, ln2_low = -0x1.8432a1b0e2634p-43;
  /// Beyond this, `exp` is 0 or infinite.
  static constexpr double exp_limit = 750;
};

template <> struct MathConstants<float> {
  static constexpr float exp_series[] = {0x1.a1256cp-13F, 0x1.6d43bp-10F, 0x1.1110ep-7F,
                                         0x1.5554e8p-5F,  0x1.555556p-3F, 0.5F};
  static constexpr float log_series[] = {0x1.ddd4dap-3F, 0x1.245c28p-2F, 0x1.9999ecp-2F, 0x1.555556p-1F};
  static constexpr float ln2_high = 0x1.62e4p-1F, ln2_low = 0x1.7f7d1cp-20F;
  static constexpr float exp_limit = 110;
};

template <class T, class Machine> class InlineMath {
public:
  using Value = typename Machine::Value;

  explicit InlineMath(Machine& machine) : machine_(machine) {}

  /// With x = k ln(2) + r, it is 2^k e^r. The power is applied in two halves, because it may be out of range alone.
  Value exp(Value x) {
    const Value low = real(-Constants::exp_limit);
    const Value high = real(Constants::exp_limit);
    x = machine_.select(apply(Op::less, x, low), low, x);
    x = machine_.select(apply(Op::less, high, x), high, x);
    const Value biased_shifter = real(shifter + (2 * bias));
    const Value shifted = fma(x, real(std::numbers::log2e_v<T>), biased_shifter);
    const Value k = apply(Op::subtract, shifted, biased_shifter);
    const Value r = fma(k, real(-Constants::ln2_low), fma(k, real(-Constants::ln2_high), x));
    const Value power = fma(fma(polynomial(Constants::exp_series, r), r, real(1)), r, real(1));
    const Value half = apply(Op::shift_right, bits_of(shifted), word(1));
    const auto scaled = [&](Value value, Value exponent) {
      return apply(Op::multiply, value, from_bits(apply(Op::shift_left, exponent, word(fraction_bits))));
    };
    const Value partly = scaled(power, half);
    return scaled(partly, apply(Op::subtract, bits_of(shifted), half));
  }

  /// With x = 2^k (1 + f) and s = f / (2 + f), it is k ln(2) + 2 atanh(s). The rounding of s reaches only small terms.
  Value log(Value x) {
    const Value is_tiny = apply(Op::less, x, real(Limits::min()));
    const Value normal = machine_.select(is_tiny, apply(Op::multiply, x, real(1 / Limits::epsilon())), x);
    const Bits root_half = to_bits(std::numbers::sqrt2_v<T> / 2);
    const Value centered = apply(Op::add, bits_of(normal), word(to_bits(T{1}) - root_half));
    const Value exponent = apply(Op::shift_right, centered, word(fraction_bits));
    const Value origin = machine_.select(is_tiny, real(shifter + bias + fraction_bits), real(shifter + bias));
    const Value k = apply(Op::subtract, from_bits(apply(Op::bit_or, exponent, word(to_bits(shifter)))), origin);
    const Value fraction = apply(Op::bit_and, centered, word((Bits{1} << fraction_bits) - 1));
    const Value f = apply(Op::subtract, from_bits(apply(Op::add, fraction, word(root_half))), real(1));
    const Value s = apply(Op::divide, f, apply(Op::add, f, real(2)));
    const Value s2 = apply(Op::multiply, s, s);
    const Value half_f2 = apply(Op::multiply, apply(Op::multiply, f, real(0.5)), f);
    const Value series = fma(polynomial(Constants::log_series, s2), s2, half_f2);
    const Value small = fma(s, series, apply(Op::multiply, k, real(Constants::ln2_low)));
    const Value result = fma(k, real(Constants::ln2_high), apply(Op::add, apply(Op::subtract, small, half_f2), f));
    const Value at_or_below_zero =
        machine_.select(apply(Op::equal, x, real(0)), real(-Limits::infinity()), real(Limits::quiet_NaN()));
    const Value positive = machine_.select(apply(Op::less, x, real(Limits::infinity())), result, x);
    return machine_.select(apply(Op::less, real(0), x), positive, at_or_below_zero);
  }

private:
  using Constants = MathConstants<T>;
  using Limits = std::numeric_limits<T>;

  static constexpr Type word_type = integer_type(sizeof(T), false);
  static constexpr int fraction_bits = Limits::digits - 1;
  static constexpr T bias = Limits::max_exponent - 1;
  /// Adding this rounds a small number to an integer, which the low bits of the sum then hold.
  static constexpr T shifter = T{1.5} / Limits::epsilon();

  Value real(T value) { return machine_.constant(type_of<T>(), to_bits(value)); }
  Value word(Bits value) { return machine_.constant(word_type, value); }
  Value bits_of(Value value) { return machine_.reinterpret(value, word_type); }
  Value from_bits(Value value) { return machine_.reinterpret(value, type_of<T>()); }
  Value apply(Op op, Value a, Value b) { return machine_.apply(op, a, b, {}); }
  Value fma(Value a, Value b, Value c) { return machine_.apply(Op::fma, a, b, c); }

  /// Horner's rule on pairs of terms, which halves the chain of steps that wait for each other.
  Value polynomial(std::span<const T> coefficients, Value x) {
    const auto pair = [&](std::size_t k) { return fma(real(coefficients[k]), x, real(coefficients[k + 1])); };
    const Value square = apply(Op::multiply, x, x);
    std::size_t k = 2 - (coefficients.size() % 2);
    Value sum = k == 1 ? real(coefficients[0]) : pair(0);
    for (; k < coefficients.size(); k += 2) sum = fma(sum, square, pair(k));
    return sum;
  }

  Machine& machine_;
};

constexpr bool has_inline_form(Op op) { return op == Op::exp || op == Op::log; }

/// Fast only on a processor with fused multiply-add.
template <class Machine>
typename Machine::Value inline_math(Machine& machine, Op op, Type type, typename Machine::Value x) {
  const auto compute = [&](auto math) { return op == Op::exp ? math.exp(x) : math.log(x); };
  return type == Type::f32 ? compute(InlineMath<float, Machine>(machine))
                           : compute(InlineMath<double, Machine>(machine));
}

} // namespace espalier::detail
