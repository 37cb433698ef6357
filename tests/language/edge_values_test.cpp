// Compares every scalar function with the standard library, or with NumPy's definition, on all pairs from a table of
// zeros, infinities and extremes. The functions of one type run as one program, so they share a few kernels.
#include "support/configurations.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <iomanip>
#include <limits>

namespace {

/// Judges the result for two arguments. It returns an empty text if the result is acceptable, and otherwise what was
/// wanted.
template <class T> using Judge = std::function<std::string(T x, T y, T found)>;

template <class T> struct EdgeCase {
  const char* name;
  es::Vector<T> ours;
  Judge<T> judge;
};

template <class T> std::string in_full(T value) {
  std::ostringstream text;
  text << std::setprecision(17) << +value;
  return text.str();
}

template <class T> struct AllPairs {
  explicit AllPairs(const std::vector<T>& values) {
    for (const T first : values) {
      xs.insert(xs.end(), values.size(), first);
      ys.insert(ys.end(), values.begin(), values.end());
    }
  }

  template <std::size_t N> void check(const std::array<EdgeCase<T>, N>& cases) const {
    std::vector targets{every_configuration()[0], every_configuration()[1]};
    if (tested_gpu != Gpu::none) targets.push_back(every_configuration().back());
    on_each(targets, [&](const es::Engine& engine) {
      const auto run = [&](const auto&... each) {
        return std::apply([](const auto&... all) { return std::array{all...}; }, engine.run(each.ours...));
      };
      for (std::size_t k = 0; const es::Tensor<T, 1>& results : std::apply(run, cases)) {
        const std::string problems = problems_of(cases.at(k++), results.to_vector());
        INFO(problems);
        CHECK(problems.empty());
      }
    });
  }

  [[nodiscard]] std::string problems_of(const EdgeCase<T>& function, const std::vector<T>& found) const {
    std::string text;
    for (std::size_t k = 0; k < xs.size() && text.size() < 1000; ++k) {
      if (const std::string wanted = function.judge(xs[k], ys[k], found[k]); !wanted.empty()) {
        text += std::string("\n") + function.name + " of " + in_full(xs[k]) + " and " + in_full(ys[k]) + " gave " +
                in_full(found[k]) + ", not " + wanted;
      }
    }
    return text;
  }

  std::vector<T> xs, ys;
};

template <class T> std::vector<T> with_negatives(std::vector<T> values) {
  for (std::size_t k = 0, count = values.size(); k < count; ++k) values.push_back(-values[k]);
  values.push_back(std::numeric_limits<T>::quiet_NaN());
  return values;
}

template <class T> std::vector<T> real_edges() {
  using Limits = std::numeric_limits<T>;
  const T whole = 1 / Limits::epsilon();
  const T overflows = std::log(Limits::max());
  return with_negatives<T>({0,
                            Limits::denorm_min(),
                            Limits::min(),
                            std::sqrt(Limits::min()),
                            Limits::epsilon(),
                            T(0.1),
                            std::nextafter(T(0.5), T{0}),
                            0.5,
                            std::nextafter(T{1}, T{0}),
                            1,
                            1.5,
                            2,
                            2.5,
                            3,
                            4,
                            35,
                            171,
                            overflows,
                            overflows + T(0.5),
                            whole / 4 + 1,
                            whole - T(0.5),
                            whole + 1,
                            3 * whole,
                            std::sqrt(Limits::max()),
                            Limits::max() / 2,
                            Limits::max(),
                            Limits::infinity()});
}

/// Whether two numbers are the same, or both finite and within `error` of each other.
template <class T> bool agree_within(T found, T wanted, long double error) {
  if (std::isnan(found) || std::isnan(wanted)) return std::isnan(found) && std::isnan(wanted);
  if (found == wanted) return std::signbit(found) == std::signbit(wanted);
  return std::isfinite(found) && std::isfinite(wanted) && std::abs(static_cast<long double>(found) - wanted) <= error;
}

template <class T> long double ulps_of(int count, long double size) {
  using Limits = std::numeric_limits<T>;
  return count * std::max<long double>(size * Limits::epsilon(), Limits::denorm_min());
}

template <class T, class Reference> Judge<T> within_ulps(int count, Reference reference) {
  return [=](T x, T y, T found) {
    const auto wanted = static_cast<T>(reference(x, y));
    if constexpr (std::is_integral_v<T>) {
      return found == wanted ? "" : in_full(wanted);
    } else {
      return agree_within(found, wanted, ulps_of<T>(count, std::abs(wanted))) ? "" : in_full(wanted);
    }
  };
}

/// NumPy's `divmod`, which is Python's except that it divides by zero.
template <class T> std::pair<T, T> numpy_divmod(T a, T b) {
  T rest = std::fmod(a, b);
  if (b == 0) return {a / b, rest};
  T quotient = (a - rest) / b;
  if (rest != 0 && (rest < 0) != (b < 0)) {
    rest += b;
    quotient -= 1;
  }
  const T whole = std::floor(quotient) + static_cast<T>(quotient - std::floor(quotient) > T(0.5));
  return {quotient == 0 ? std::copysign(T{0}, a / b) : whole, rest == 0 ? std::copysign(T{0}, b) : rest};
}

template <class T> T least(T a, T b) {
  return std::isunordered(a, b) ? a + b : a < b || (a == b && std::signbit(a)) ? a : b;
}

// `OURS` is in terms of the arrays `x` and `y`, and `WANTED` of the numbers `a` and `b`.
#define EDGE_CASE(OURS, ULPS, WANTED)                                                                                  \
  EdgeCase<T> {                                                                                                        \
    #OURS, es::cast<T>(OURS), within_ulps<T>(ULPS, []([[maybe_unused]] T a, [[maybe_unused]] T b) { return WANTED; })  \
  }
#define EXACT_OF_ONE(name) EDGE_CASE(es::name(x), 0, std::name(a))
#define EXACT_OF_TWO(name) EDGE_CASE(es::name(x, y), 0, std::name(a, b))
// These bounds hold on a GPU too. The tests of math functions have tighter ones, on random arguments.
#define CLOSE_OF_ONE(name) EDGE_CASE(es::name(x), 12, ::name##l(a))
#define CLOSE_OF_TWO(name) EDGE_CASE(es::name(x, y), 12, ::name##l(a, b))

} // namespace

TEST_CASE_TEMPLATE("exact real functions hold at zeros, infinities and extremes", T, float, double) {
  const AllPairs<T> pairs(real_edges<T>());
  const auto x = es::borrow(pairs.xs);
  const auto y = es::borrow(pairs.ys);
  const auto count = es::cast<int>(es::clamp(es::cond(es::isnan(y), 0, y), -5000, 5000));
  static constexpr auto count_of = [](T b) {
    return std::isnan(b) ? 0 : static_cast<int>(std::clamp<T>(b, -5000, 5000));
  };
  static constexpr auto pieces_of = [](T a) {
    int exponent = 0;
    T whole = 0;
    const T fraction = std::frexp(a, &exponent);
    const T part = std::modf(a, &whole);
    return std::tuple{fraction, std::isfinite(a) ? exponent : 0, part, whole};
  };
  const auto [fractions, exponents] = es::unzip(es::frexp(x));
  const auto [parts, wholes] = es::unzip(es::modf(x));
  pairs.check(std::array{
      EDGE_CASE(x + y, 0, a + b), EDGE_CASE(x - y, 0, a - b), EDGE_CASE(x * y, 0, a * b), EDGE_CASE(x / y, 0, a / b),
      EDGE_CASE(-x, 0, -a), EDGE_CASE(x == y, 0, a == b), EDGE_CASE(x != y, 0, a != b), EDGE_CASE(x < y, 0, a < b),
      EDGE_CASE(x <= y, 0, a <= b), EDGE_CASE(x > y, 0, a > b), EDGE_CASE(x >= y, 0, a >= b),
      EDGE_CASE(es::floor_div(x, y), 0, numpy_divmod(a, b).first),
      EDGE_CASE(es::mod(x, y), 0, numpy_divmod(a, b).second), EDGE_CASE(es::min(x, y), 0, least(a, b)),
      EDGE_CASE(es::max(x, y), 0, -least(-a, -b)), EDGE_CASE(es::clamp(x, y, 2), 0, least(-least(-a, -b), T{2})),
      // C leaves open which of two zeros these give, and adding 0 makes both the same.
      EDGE_CASE(es::fmin(x, y) + 0, 0, std::fmin(a, b) + 0), EDGE_CASE(es::fmax(x, y) + 0, 0, std::fmax(a, b) + 0),
      EDGE_CASE(es::fma(x, y, -x), 0, std::fma(a, b, -a)),
      EDGE_CASE(es::ldexp(x, count), 0, std::ldexp(a, count_of(b))),
      EDGE_CASE(es::scalbn(x, -count), 0, std::scalbn(a, -count_of(b))),
      // The exponent of a NaN differs between processors.
      EDGE_CASE(es::ilogb(x), 0,
                std::isnan(a) ? INT32_MIN
                : a == 0      ? INT32_MIN
                              : std::ilogb(a)),
      EDGE_CASE(fractions, 0, std::get<0>(pieces_of(a))), EDGE_CASE(exponents, 0, std::get<1>(pieces_of(a))),
      EDGE_CASE(parts, 0, std::get<2>(pieces_of(a))), EDGE_CASE(wholes, 0, std::get<3>(pieces_of(a))),
      EXACT_OF_ONE(abs), EXACT_OF_ONE(fabs), EXACT_OF_ONE(floor), EXACT_OF_ONE(ceil), EXACT_OF_ONE(trunc),
      EXACT_OF_ONE(rint), EXACT_OF_ONE(nearbyint), EXACT_OF_ONE(round), EXACT_OF_ONE(sqrt), EXACT_OF_ONE(isnan),
      EXACT_OF_ONE(isinf), EXACT_OF_ONE(isfinite), EXACT_OF_ONE(signbit), EXACT_OF_TWO(copysign), EXACT_OF_TWO(fmod),
      EXACT_OF_TWO(remainder), EXACT_OF_TWO(nextafter), EXACT_OF_TWO(fdim)});
}

TEST_CASE_TEMPLATE("math functions hold at zeros, infinities and extremes", T, float, double) {
  const AllPairs<T> pairs(real_edges<T>());
  const auto x = es::borrow(pairs.xs);
  const auto y = es::borrow(pairs.ys);
  pairs.check(std::array{CLOSE_OF_ONE(exp),
                         CLOSE_OF_ONE(exp2),
                         CLOSE_OF_ONE(exp10),
                         CLOSE_OF_ONE(expm1),
                         CLOSE_OF_ONE(log),
                         CLOSE_OF_ONE(log2),
                         CLOSE_OF_ONE(log10),
                         CLOSE_OF_ONE(log1p),
                         CLOSE_OF_ONE(cbrt),
                         CLOSE_OF_ONE(sin),
                         CLOSE_OF_ONE(cos),
                         CLOSE_OF_ONE(tan),
                         CLOSE_OF_ONE(asin),
                         CLOSE_OF_ONE(acos),
                         CLOSE_OF_ONE(atan),
                         CLOSE_OF_ONE(sinh),
                         CLOSE_OF_ONE(cosh),
                         CLOSE_OF_ONE(tanh),
                         CLOSE_OF_ONE(asinh),
                         CLOSE_OF_ONE(acosh),
                         CLOSE_OF_ONE(atanh),
                         CLOSE_OF_ONE(erf),
                         CLOSE_OF_ONE(erfc),
                         CLOSE_OF_ONE(tgamma),
                         CLOSE_OF_ONE(lgamma),
                         CLOSE_OF_TWO(pow),
                         CLOSE_OF_TWO(atan2),
                         CLOSE_OF_TWO(hypot),
                         EDGE_CASE(es::real(es::polar(x, y)), 12, a * ::cosl(b)),
                         EDGE_CASE(es::imag(es::polar(x, y)), 12, a * ::sinl(b))});
}

TEST_CASE_TEMPLATE("integer functions hold at the limits of their types", T, std::int8_t, std::uint16_t, std::int32_t,
                   std::int64_t, std::uint64_t) {
  __extension__ using Wide = __int128;
  using Limits = std::numeric_limits<T>;
  using Bits = std::make_unsigned_t<T>;
  std::vector<T> values{Limits::min(), static_cast<T>(Limits::min() + 1), static_cast<T>(Limits::max() / 2 + 1),
                        Limits::max()};
  for (const int small : {-65, -7, -2, -1, 0, 1, 2, 3, 7, 8, 16, 31, 32, 64}) values.push_back(static_cast<T>(small));
  const AllPairs<T> pairs(values);
  const auto x = es::borrow(pairs.xs);
  const auto y = es::borrow(pairs.ys);
  const auto divisor = es::cond(y == 0, 1, y);
  static constexpr auto rounded_down = [](Wide a, Wide b) {
    return b == 0 ? a : (a / b) - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
  };
  // A power of two that the type cannot hold wraps to 0.
  static constexpr auto power_above = [](Wide a) {
    return a > Wide{1} << (8 * sizeof(T) - 1) ? 0 : std::bit_ceil(static_cast<Bits>(std::max<Wide>(a, 0)));
  };
  pairs.check(std::array{EDGE_CASE(x + y, 0, Wide{a} + b),
                         EDGE_CASE(x - y, 0, Wide{a} - b),
                         EDGE_CASE(-x, 0, -Wide{a}),
                         EDGE_CASE(x * y, 0, static_cast<std::uint64_t>(a) * static_cast<std::uint64_t>(b)),
                         EDGE_CASE(es::floor_div(x, divisor), 0, rounded_down(a, b)),
                         EDGE_CASE(es::mod(x, divisor), 0, b == 0 ? 0 : a - (rounded_down(a, b) * b)),
                         EDGE_CASE(es::abs(x), 0, std::max(Wide{a}, -Wide{a})),
                         EXACT_OF_TWO(min),
                         EXACT_OF_TWO(max),
                         EDGE_CASE(es::clamp(x, y, 9), 0, std::min(std::max(a, b), T{9})),
                         EDGE_CASE(x < y, 0, a < b),
                         EDGE_CASE(x >= y, 0, a >= b),
                         EDGE_CASE(x & y, 0, a & b),
                         EDGE_CASE(x | y, 0, a | b),
                         EDGE_CASE(x ^ y, 0, a ^ b),
                         EDGE_CASE(~x, 0, ~a),
                         EDGE_CASE(es::popcount(x), 0, std::popcount(Bits(a))),
                         EDGE_CASE(es::countl_zero(x), 0, std::countl_zero(Bits(a))),
                         EDGE_CASE(es::countl_one(x), 0, std::countl_one(Bits(a))),
                         EDGE_CASE(es::countr_zero(x), 0, std::countr_zero(Bits(a))),
                         EDGE_CASE(es::countr_one(x), 0, std::countr_one(Bits(a))),
                         EDGE_CASE(es::bit_width(x), 0, std::bit_width(Bits(a))),
                         EDGE_CASE(es::bit_floor(x), 0, std::bit_floor(Bits(a))),
                         EDGE_CASE(es::bit_ceil(x), 0, power_above(a)),
                         EDGE_CASE(es::has_single_bit(x), 0, std::has_single_bit(Bits(a))),
                         EDGE_CASE(es::rotl(x, y), 0, std::rotl(Bits(a), static_cast<int>(b % 64))),
                         EDGE_CASE(es::rotr(x, y), 0, std::rotr(Bits(a), static_cast<int>(b % 64)))});
}

TEST_CASE("floor_div and mod of floating numbers give what NumPy 1.24 prints") {
  const double huge = HUGE_VAL;
  const auto a = es::use({1.0, -4.0, 4.0, -1.0, 1.0, 1e17, -1e-300, 0.3});
  const auto b = es::use({0.1, 2.0, -2.0, huge, huge, 3.0, 1e300, -0.1});
  expect(es::floor_div(a, b), {9, -2, -2, -1, 0, 3.3333333333333332e16, -1, -3});
  expect(es::mod(a, b), {0.09999999999999995, 0, 0, huge, 1, 1, 1e300, -2.7755575615628914e-17});
  expect(es::signbit(es::mod(a, b)), {false, false, true, false, false, false, false, true});
  const es::Exp<double> one = 1;
  expect(es::floor_div(one, 0.1), 9);
  expect(es::floor_div(-one, huge), -1);
}

namespace {

using Precise = std::complex<long double>;

template <class T> std::vector<std::complex<T>> complex_numbers(const std::vector<T>& parts) {
  const AllPairs<T> pairs(with_negatives(parts));
  std::vector<std::complex<T>> numbers;
  for (std::size_t k = 0; k < pairs.xs.size(); ++k) numbers.emplace_back(pairs.xs[k], pairs.ys[k]);
  return numbers;
}

bool has_infinite_part(Precise z) { return std::isinf(z.real()) || std::isinf(z.imag()); }
bool has_finite_parts(Precise z) { return std::isfinite(z.real()) && std::isfinite(z.imag()); }

/// Each part must be accurate by itself. C leaves open the signs of a result whose argument or other part is not
/// finite.
template <class Z, class Reference> Judge<Z> part_by_part(int ulps, Reference reference) {
  return [=](Z x, Z y, Z found) {
    const Z wanted(reference(x, y));
    const bool has_signs = has_finite_parts(x) || !(std::isnan(std::norm(wanted)) || wanted == Z(0));
    const auto agrees = [&](auto ours, auto theirs) {
      const long double error = ulps_of<decltype(ours)>(ulps, std::abs(theirs));
      return has_signs ? agree_within(ours, theirs, error) : agree_within(std::abs(ours), std::abs(theirs), error);
    };
    return agrees(found.real(), wanted.real()) && agrees(found.imag(), wanted.imag()) ? "" : in_full(wanted);
  };
}

/// The error is measured against the whole magnitude. A number with an infinite part is infinite, whatever the other.
template <class Z> bool agree_as_a_whole(Z found, Precise exact, int ulps) {
  const Z wanted(exact);
  if (!has_finite_parts(wanted))
    return !has_finite_parts(found) && has_infinite_part(found) == has_infinite_part(wanted);
  return std::abs(Precise(found) - exact) <= ulps_of<typename Z::value_type>(ulps, std::abs(exact));
}

#define COMPLEX_CASE(OURS, ULPS, WANTED)                                                                               \
  EdgeCase<Z> {                                                                                                        \
    #OURS, es::cast<Z>(OURS), part_by_part<Z>(ULPS, [](Z a, [[maybe_unused]] Z b) { return WANTED; })                  \
  }

} // namespace

TEST_CASE_TEMPLATE("functions of one complex number hold at zeros, infinities and extremes", T, float, double) {
  using Z = std::complex<T>;
  using Limits = std::numeric_limits<T>;
  const T overflows = std::log(Limits::max());
  AllPairs<Z> pairs({});
  pairs.xs = pairs.ys = complex_numbers<T>({0, Limits::denorm_min(), Limits::min(), std::sqrt(Limits::min()) / 4,
                                            T(1e-10), T(0.6), T(0.8), 1, 1.5, 3, overflows + T(0.5), overflows * T(1.9),
                                            std::sqrt(Limits::max()) * 4, Limits::max(), Limits::infinity()});
  const auto z = es::borrow(pairs.xs);
  pairs.check(
      std::array{COMPLEX_CASE(es::sqrt(z), 12, std::sqrt(Precise(a))),
                 COMPLEX_CASE(es::log(z), 12, std::log(Precise(a))), COMPLEX_CASE(es::exp(z), 32, std::exp(Precise(a))),
                 COMPLEX_CASE(es::sin(z), 32, std::sin(Precise(a))), COMPLEX_CASE(es::cos(z), 32, std::cos(Precise(a))),
                 COMPLEX_CASE(es::abs(z), 12, std::abs(Precise(a))), COMPLEX_CASE(es::arg(z), 12, std::arg(Precise(a))),
                 COMPLEX_CASE(es::norm(z), 1, std::norm(a)), COMPLEX_CASE(es::conj(z), 0, std::conj(a)),
                 COMPLEX_CASE(-z, 0, -a), COMPLEX_CASE(es::complex(es::real(z), es::imag(z)), 0, a)});
}

TEST_CASE_TEMPLATE("complex arithmetic holds at zeros, infinities and extremes", T, float, double) {
  using Z = std::complex<T>;
  using Limits = std::numeric_limits<T>;
  const AllPairs<Z> pairs(complex_numbers<T>({0, Limits::denorm_min(), 3, Limits::max(), Limits::infinity()}));
  const auto z = es::borrow(pairs.xs);
  const auto w = es::borrow(pairs.ys);
  const auto x = es::real(w);
  const auto quotient = [](Z a, Z b, Z found) {
    const Precise exact = Precise(a) / Precise(b);
    return agree_as_a_whole(found, exact, 4) ? "" : in_full(exact);
  };
  // As in NumPy, a product is its formula, even where that makes an infinity NaN.
  static constexpr auto product = [](Z a, Z b) {
    const volatile T terms[] = {a.real() * b.real(), a.imag() * b.imag(), a.real() * b.imag(), a.imag() * b.real()};
    return Z(terms[0] - terms[1], terms[2] + terms[3]);
  };
  pairs.check(std::array{
      COMPLEX_CASE(z + w, 0, a + b), COMPLEX_CASE(z - w, 0, a - b), COMPLEX_CASE(z * w, 0, product(a, b)),
      COMPLEX_CASE(z == w, 0, T(a == b)), COMPLEX_CASE(z != w, 0, T(a != b)), COMPLEX_CASE(z + x, 0, a + b.real()),
      COMPLEX_CASE(x + z, 0, b.real() + a), COMPLEX_CASE(z - x, 0, a - b.real()), COMPLEX_CASE(x - z, 0, b.real() - a),
      COMPLEX_CASE(z * x, 0, a * b.real()), COMPLEX_CASE(x * z, 0, b.real() * a), COMPLEX_CASE(z / x, 0, a / b.real()),
      COMPLEX_CASE(z * 2, 0, a * T{2}), EdgeCase<Z>{"z / w", z / w, quotient},
      EdgeCase<Z>{"x / z", x / z, [&](Z a, Z b, Z found) { return quotient(b.real(), a, found); }}});
}

TEST_CASE_TEMPLATE("complex powers hold at zeros, infinities and extremes", T, float, double) {
  using Z = std::complex<T>;
  using Limits = std::numeric_limits<T>;
  AllPairs<Z> pairs({});
  for (const Z base : complex_numbers<T>({0, Limits::denorm_min(), 0.75, 1, 3, Limits::max(), Limits::infinity()})) {
    for (const Z exponent :
         {Z(0), Z(1), Z(-1), Z(2), Z(3), Z(-6), Z(99), Z(100), Z(0.5), Z(-0.25), Z(0, 1), Z(0.5, -2)}) {
      pairs.xs.push_back(base);
      pairs.ys.push_back(exponent);
    }
  }
  const auto power = [](Z a, Z b, Z found) -> std::string {
    // These three are NumPy's rules.
    if (b == Z(0)) return found == Z(1) ? "" : "1";
    if (a == Z(0) && b.real() > 0) return found == Z(0) ? "" : "0";
    if (a == Z(0)) return std::isnan(found.real()) && std::isnan(found.imag()) ? "" : "NaN";
    const Precise exact = std::exp(Precise(b) * std::log(Precise(a)));
    if (!has_finite_parts(Z(exact))) return has_finite_parts(found) ? in_full(exact) : "";
    // The rounding of the logarithm grows with its size.
    const long double growth = has_finite_parts(a) ? std::abs(Precise(b) * std::log(Precise(a))) : 0;
    return agree_as_a_whole(found, exact, 16 + (8 * static_cast<int>(growth))) ? "" : in_full(exact);
  };
  const auto z = es::borrow(pairs.xs);
  const auto w = es::borrow(pairs.ys);
  pairs.check(std::array{EdgeCase<Z>{"pow", es::pow(z, w), power},
                         EdgeCase<Z>{"pow of a real", es::pow(z, es::real(w)),
                                     [&](Z a, Z b, Z found) { return power(a, b.real(), found); }}});
}

TEST_CASE("whole powers of complex numbers are exact, and extremes do not overflow on the way") {
  using Z = std::complex<double>;
  const es::Exp<Z> z = Z(3, 4);
  expect(es::pow(z, 2), Z(-7, 24));
  expect(es::pow(es::use({Z(3, 4), Z(0, 1), Z(1, 1)}), es::use({5.0, 99.0, -4.0})),
         {{-237, -3116}, {0, -1}, {-0.25, 0}});
  expect(es::isfinite(es::abs(es::pow(z * 0, -1))), false);
  const es::Exp<std::complex<float>> huge = std::complex(3e38F, 3e38F);
  expect(huge / huge, {1, 0});
  expect(es::abs(es::real(es::sqrt(huge)) / 1.903e19F - 1) < 1e-3F, true);
}
