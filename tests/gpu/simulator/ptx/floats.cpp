#include "arithmetic.hpp"

#include <algorithm>
#include <bit>
#include <cfenv>
#include <cmath>
#include <limits>
#include <map>

namespace simulator::ptx {
namespace {

template <class T> using BitsOf = std::conditional_t<sizeof(T) == 4, std::uint32_t, Bits>;

constexpr std::array rounding_modes{FE_TONEAREST, FE_TOWARDZERO, FE_DOWNWARD, FE_UPWARD};

/// The modifiers that all floating instructions share.
struct Modes {
  explicit Modes(Opcode& opcode)
      : rounding(opcode.take_one_of({"rn", "rz", "rm", "rp"})), flushes(opcode.take("ftz")),
        saturates(opcode.take("sat")) {}

  template <class T> [[nodiscard]] T flushed(T x) const {
    return flushes && std::fpclassify(x) == FP_SUBNORMAL ? std::copysign(T{0}, x) : x;
  }
  template <class T> [[nodiscard]] T in(Bits bits) const {
    return flushed(std::bit_cast<T>(static_cast<BitsOf<T>>(bits)));
  }
  /// Every NaN of type `float` has the same bits.
  template <class T> [[nodiscard]] Bits out(T x) const {
    if (saturates) x = x > 0 ? std::min(x, T{1}) : 0;
    return sizeof(T) == 4 && std::isnan(x) ? INT32_MAX : std::bit_cast<BitsOf<T>>(flushed(x));
  }

  /// The compiler cannot move the arithmetic across the changes of mode, since it does not see through a `Formula`.
  [[nodiscard]] Formula rounded(Formula formula) const {
    if (rounding.value_or(0) == 0) return formula;
    return [formula = std::move(formula), mode = rounding_modes.at(rounding.value_or(0))](const Operands& x) {
      std::fesetround(mode);
      const Bits result = formula(x);
      std::fesetround(FE_TONEAREST);
      return result;
    };
  }

  std::optional<std::size_t> rounding;
  bool flushes, saturates;
};

template <class T> using Plain = T (*)(T, T, T);

/// It ignores a NaN, and takes -0 to be less than 0.
template <class T> T least(T a, T b, T /*unused*/) {
  return std::isnan(b) || a < b || (a == b && std::signbit(a)) ? a : b;
}

/// Some approximations of a `double` read and write only its upper half.
template <class T> T coarse(T x) {
  if constexpr (sizeof(T) == 8) return std::isnan(x) ? x : std::bit_cast<T>(std::bit_cast<Bits>(x) >> 32U << 32U);
  return x;
}

template <class T> const std::map<std::string, Plain<T>>& plain_instructions() {
  static const std::map<std::string, Plain<T>> table{
      {"add", [](T a, T b, T) { return a + b; }},
      {"sub", [](T a, T b, T) { return a - b; }},
      {"mul", [](T a, T b, T) { return a * b; }},
      {"div", [](T a, T b, T) { return a / b; }},
      {"fma", [](T a, T b, T c) { return std::fma(a, b, c); }},
      {"rcp", [](T a, T, T) { return 1 / a; }},
      {"sqrt", [](T a, T, T) { return std::sqrt(a); }},
      {"abs", [](T a, T, T) { return std::abs(a); }},
      {"neg", [](T a, T, T) { return -a; }},
      {"min", least<T>},
      {"max", [](T a, T b, T c) { return -least(-a, -b, c); }},
      {"div.approx", [](T a, T b, T) { return std::abs(b) > T{0x1p126} ? a * std::copysign(T{0}, b) : a / b; }},
      {"rcp.approx", [](T a, T, T) { return coarse(1 / coarse(a)); }},
      {"rsqrt.approx", [](T a, T, T) { return coarse(1 / std::sqrt(coarse(a))); }},
      {"sqrt.approx", [](T a, T, T) { return std::sqrt(a); }},
      {"ex2.approx", [](T a, T, T) { return std::exp2(a); }},
      {"lg2.approx", [](T a, T, T) { return std::log2(a); }}};
  return table;
}

template <class T> Formula comparison(Opcode& opcode, Modes modes) {
  const std::optional<std::size_t> kind =
      opcode.take_one_of({"lt", "eq", "le", "gt", "ne", "ge", "num", "nan", "ltu", "equ", "leu", "gtu", "neu", "geu"});
  if (!kind) opcode.refuse();
  // In that order, the place plus one has a bit for each of less, equal, greater and unordered.
  return [modes, outcomes = *kind + 1](const Operands& x) -> Bits {
    const T a = modes.in<T>(x.a);
    const T b = modes.in<T>(x.b);
    return (outcomes >> (a < b ? 0U : a == b ? 1U : a > b ? 2U : 3U)) & 1U;
  };
}

template <class T> Formula formula_for(Opcode& opcode) {
  const Modes modes(opcode);
  if (opcode.name() == "setp") return comparison<T>(opcode, modes);
  const std::string name = opcode.name() + (opcode.take("approx") ? ".approx" : "");
  opcode.require(plain_instructions<T>().contains(name));
  // Without a rounding mode, the assembler may fuse these with their neighbors, and so change the result.
  opcode.require(modes.rounding || (name != "add" && name != "sub" && name != "mul"));
  return modes.rounded(
      [modes, plain = plain_instructions<T>().at(name), keeps_nan = opcode.take("NaN")](const Operands& x) {
        const T a = modes.in<T>(x.a);
        const T b = modes.in<T>(x.b);
        return modes.out(keeps_nan && std::isunordered(a, b) ? a + b : plain(a, b, modes.in<T>(x.c)));
      });
}

/// It saturates. A NaN gives 0, or only the highest bit if either type has 64.
Bits to_integer(long double x, Type from, Type to) {
  if (std::isnan(x)) return from.bits == 64 || to.bits == 64 ? Bits{1} << (to.bits - 1) : 0;
  const long double end = std::ldexp(1.L, static_cast<int>(to.bits) - (to.kind == 's' ? 1 : 0));
  x = std::clamp(x, to.kind == 's' ? -end : 0, end - 1);
  return x < 0 ? static_cast<Bits>(static_cast<std::int64_t>(x)) : static_cast<Bits>(x);
}

} // namespace

Formula floating_formula(Opcode& opcode) {
  return opcode.type().bits == 32 ? formula_for<float>(opcode) : formula_for<double>(opcode);
}

// A `long double` holds every value of every type.
Formula conversion(Opcode& opcode) {
  const Type to = opcode.type(0);
  const Type from = opcode.type(1);
  if (to.kind != 'f' && from.kind != 'f') return [=](const Operands& x) { return to.fit(from.fit(x.a)); };
  Modes modes(opcode);
  const std::optional<std::size_t> whole = opcode.take_one_of({"rni", "rzi", "rmi", "rpi"});
  opcode.require(whole || to.kind == 'f');
  if (whole) modes.rounding = whole;
  return modes.rounded([=](const Operands& x) {
    long double value =
        from.kind == 's' ? static_cast<long double>(static_cast<std::int64_t>(from.fit(x.a))) : from.fit(x.a);
    if (from.kind == 'f') value = from.bits == 32 ? modes.in<float>(x.a) : modes.in<double>(x.a);
    if (whole) value = std::nearbyint(value);
    if (to.kind != 'f') return to_integer(value, from, to);
    return to.bits == 32 ? modes.out(static_cast<float>(value)) : modes.out(static_cast<double>(value));
  });
}

} // namespace simulator::ptx
