// Measures each math function's error in ULPs, against the C library in `long double`.
#include "support/configurations.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <random>

namespace {

template <class T> using Values = std::vector<T>;
using Exact = long double;

/// Test arguments: special values, numbers of every magnitude, and many numbers of typical size.
template <class T> Values<T> arguments(unsigned seed) {
  using Limits = std::numeric_limits<T>;
  Values<T> values{0, 1, 2, 0.5, 2.5, Limits::infinity(), Limits::quiet_NaN(), Limits::min(), Limits::denorm_min()};
  values.push_back(Limits::max());
  std::mt19937 random(seed);
  std::uniform_real_distribution<T> unit;
  std::uniform_int_distribution exponent(Limits::min_exponent - Limits::digits, Limits::max_exponent - 1);
  for (int k = 0; k < 1000; ++k) {
    values.push_back(std::ldexp(1 + unit(random), exponent(random)));
    for (const T scale : {T{1}, T{3}, T{30}, T{1.06} * std::log(Limits::max())}) values.push_back(scale * unit(random));
  }
  for (std::size_t k = 0, count = values.size(); k < count; ++k) values.push_back(-values[k]);
  std::ranges::shuffle(values, random);
  return values;
}

template <class T> double ulps_between(T found, Exact wanted) {
  using Limits = std::numeric_limits<T>;
  const auto rounded = static_cast<T>(wanted);
  if (std::isnan(found) && std::isnan(rounded)) return 0;
  if (found == rounded) return std::signbit(found) == std::signbit(rounded) ? 0 : HUGE_VAL;
  if (!std::isfinite(found) || !std::isfinite(rounded)) return HUGE_VAL;
  const int exponent = std::max(std::ilogb(wanted), Limits::min_exponent - 1);
  return static_cast<double>(std::abs(found - wanted) / std::ldexp(Exact{1}, exponent - Limits::digits + 1));
}

template <class T> struct Function {
  std::string name;
  double most_ulps; ///< 0 asks for the correctly rounded value.
  std::function<es::Vector<T>(const es::Vector<T>&, const es::Vector<T>&)> ours;
  Exact (*reference)(Exact, Exact);
};

#define UNARY(name, ulps)                                                                                              \
  {#name, ulps, [](const auto& x, const auto&) { return es::name(x); }, [](Exact x, Exact) { return ::name##l(x); }}
#define BINARY(name, ulps)                                                                                             \
  {#name, ulps, [](const auto& x, const auto& y) { return es::name(x, y); },                                           \
   [](Exact x, Exact y) { return ::name##l(x, y); }}

template <class T> std::vector<Function<T>> functions() {
  return {UNARY(fabs, 0),    UNARY(floor, 0),  UNARY(ceil, 0),   UNARY(trunc, 0),     UNARY(rint, 0),
          UNARY(round, 0),   UNARY(sqrt, 0.5), BINARY(fmod, 0),  BINARY(copysign, 0), BINARY(remainder, 0),
          BINARY(fdim, 0.5), UNARY(exp, 1),    UNARY(log, 1),    UNARY(sin, 1),       UNARY(cos, 1),
          UNARY(tan, 1),     UNARY(asin, 1),   UNARY(acos, 1),   UNARY(atan, 1),      UNARY(tanh, 1),
          UNARY(atanh, 2),   UNARY(exp2, 1),   UNARY(exp10, 1),  UNARY(expm1, 1),     UNARY(log2, 1),
          UNARY(log10, 1),   UNARY(log1p, 1),  UNARY(cbrt, 1),   UNARY(erf, 1),       UNARY(tgamma, 1),
          UNARY(lgamma, 1),  BINARY(pow, 1),   BINARY(atan2, 1), BINARY(hypot, 1),    UNARY(sinh, 1),
          UNARY(cosh, 1),    UNARY(asinh, 2),  UNARY(acosh, 1),  UNARY(erfc, 2)};
}

/// The interpreter, the CPU and the GPU.
std::vector<Configuration> each_target() {
  std::vector chosen{every_configuration()[0], every_configuration()[1]};
  if (tested_gpu != Gpu::none) chosen.push_back(every_configuration().back());
  return chosen;
}

template <class T> double most_ulps_on_gpu(const Function<T>& function) {
  return function.most_ulps < 1 ? function.most_ulps : function.name.ends_with("gamma") ? 12 : 6;
}

} // namespace

TEST_CASE_TEMPLATE("each math function is within its stated error", T, float, double) {
  const Values<T> x = arguments<T>(1);
  const Values<T> y = arguments<T>(2);
  for (const Function<T>& function : functions<T>()) {
    on_each(each_target(), [&](const es::Engine& engine) {
      const Values<T> found = engine.run(function.ours(es::borrow(x), es::borrow(y))).to_vector();
      Values<double> errors;
      const bool on_gpu = engine.options().target == es::Target::cuda;
      for (std::size_t k = 0; k < x.size(); ++k) {
        const bool has_bound = !on_gpu || function.name != "lgamma" || x[k] > 0;
        errors.push_back(has_bound ? ulps_between(found[k], function.reference(x[k], y[k])) : 0);
      }
      const auto worst = static_cast<std::size_t>(std::ranges::max_element(errors) - errors.begin());
      INFO(function.name, "(", x[worst], ", ", y[worst], ") gave ", found[worst]);
      CHECK(errors[worst] <= (on_gpu ? most_ulps_on_gpu(function) : function.most_ulps));
    });
  }
}

TEST_CASE_TEMPLATE("a math function gives a scalar the bits that it gives an element", T, float, double) {
  Values<T> x = arguments<T>(3);
  x.resize(300);
  const es::Engine engine;
  const auto mixture = [](const auto& v) { return std::tuple{es::exp(v), es::log(v), es::sin(v), es::pow(v, 1.5)}; };
  const auto elements = engine.run(mixture(es::borrow(x)));
  const auto on_host = engine.compile([&](es::Exp<T> v) { return mixture(v); });
  for (std::int64_t k = 0; const T value : x) {
    const auto [a, b, c, d] = on_host(value);
    const auto& [as, bs, cs, ds] = elements;
    REQUIRE(ulps_between(a, as[k]) + ulps_between(b, bs[k]) + ulps_between(c, cs[k]) + ulps_between(d, ds[k]) == 0);
    ++k;
  }
}

TEST_CASE("a long chain of exp and log keeps its accuracy") {
  es::Vector<double> x = es::linspace(1, 2, 20);
  for (int k = 0; k < 40; ++k) x = es::log(es::exp(x));
  expect(es::maximum(es::abs(x - es::linspace(1, 2, 20))) < 1e-13, true);
}

TEST_CASE_TEMPLATE("the functions that take numbers apart are exact", T, float, double) {
  const Values<T> x = arguments<T>(4);
  const Ints powers = random_ints(std::ssize(x), -2200, 2200);
  on_each(each_target(), [&](const es::Engine& engine) {
    const auto v = es::borrow(x);
    const auto [scaled, logs, pieces, parts, after] =
        engine.run(es::ldexp(v, es::borrow(powers)), es::ilogb(v), es::frexp(v), es::modf(v), es::nextafter(v, 1));
    for (std::int64_t k = 0; const T value : x) {
      INFO(value);
      int exponent = 0;
      T whole = 0;
      REQUIRE(ulps_between(scaled[k], std::ldexp(value, powers[static_cast<std::size_t>(k)])) == 0);
      REQUIRE(ulps_between(std::get<0>(pieces[k]), std::frexp(value, &exponent)) == 0);
      REQUIRE(ulps_between(std::get<0>(parts[k]), std::modf(value, &whole)) == 0);
      REQUIRE(ulps_between(std::get<1>(parts[k]), whole) == 0);
      REQUIRE(ulps_between(after[k], std::nextafter(value, T{1})) == 0);
      if (std::isfinite(value)) REQUIRE(std::get<1>(pieces[k]) == exponent);
      if (std::isfinite(value) && value != 0) REQUIRE(logs[k] == std::ilogb(value));
      ++k;
    }
  });
}

TEST_CASE("the exponential, the logarithm and the negation of a complex number are the standard library's") {
  using Complex = std::complex<double>;
  const std::vector<Complex> values{{1, 2}, {-0.5, 0.25}, {-3, -4}, {0, 1}};
  on_each([&](const es::Engine& engine) {
    const auto z = es::use(values);
    const auto [exponentials, logarithms, negated] = engine.run(es::exp(z), es::log(z), -z);
    for (std::int64_t k = 0; const Complex value : values) {
      CHECK(std::abs(exponentials[k] - std::exp(value)) < 1e-14);
      CHECK(std::abs(logarithms[k] - std::log(value)) < 1e-14);
      CHECK(negated[k++] == -value);
    }
  });
}

TEST_CASE("the powers 1 and 2 are exact, also beside other exponents") {
  const auto bases = es::use({1.1, -0.7, 4.0, 1e-200, -3.0});
  expect(es::pow(bases, 2), std::vector<double>{1.1 * 1.1, 0.7 * 0.7, 16, 0, 9});
  expect(es::all(es::take(es::pow(bases, es::use({2.0, 1.0, 0.5, 1.0, 3.0})), 2) == es::use({1.1 * 1.1, -0.7})), true);
  expect(es::abs(es::sum(es::drop(es::pow(bases, es::use({2.0, 1.0, 0.5, 1.0, 3.0})), 2)) + 25) < 1e-12, true);
}
