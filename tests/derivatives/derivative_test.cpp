// The functions of <espalier/derivatives.hpp>, the rules of scalars, and errors.
#include "derivatives/differences.hpp"

#include <complex>

namespace {
namespace derivative_functions {

struct Spring {
  float length;
  int turns;
  double stiffness;
};
ESPALIER_STRUCT(Spring, length, turns, stiffness);

Reals gradient(const Doubles& x, const std::function<Real(const Reals&)>& f) { return es::grad(es::use(x), f); }

TEST_CASE("each function gives the derivative that is worked out by hand") {
  const auto cube = [](Real x) { return x * x * x; };
  expect(es::grad(2.0, cube), 12.0);
  expect(std::get<0>(es::value_and_grad(2.0, cube)), 8.0);
  expect(std::get<1>(es::jvp(2.0, 0.5, cube)), 6.0);
  expect(es::grad(2.0, [&](Real x) { return es::grad(x, [&](Real y) { return es::grad(y, cube) * y; }); }), 36.0);
  const auto x = es::use({1.0, 2.0, 3.0});
  expect(es::map(x, [&](Real e) { return es::grad(e, cube); }), {3, 12, 27});
  expect(es::iterate(2, Real(8), [](Real e) { return e - (0.25 * es::grad(e, squared)); }), 2.0);
  const auto products = [](const Reals& v) { return es::take(v, 2) * es::drop(v, 1); };
  expect(es::jacobian(x, products), {2, 1, 0, 0, 3, 2}, {2, 3});
  expect(es::jacobian(es::take(x, 1), [&](const Reals& v) { return x * v[0]; }), {1, 2, 3}, {3, 1});
  expect(es::jacobian(es::compact(x, x > 0), products), {2, 1, 0, 0, 3, 2}, {2, 3});
  expect(es::hessian(x, [](const Reals& v) { return es::product(v); }), {0, 3, 2, 3, 0, 1, 2, 1, 0}, {3, 3});
  expect(gradient({}, [](const Reals& v) { return es::sum(v * v); }), {});
}

TEST_CASE("an inner derivative treats what it captures as a constant") {
  expect(es::grad(1.0, [](Real x) { return x * es::grad(1.0, [&](Real y) { return x + y; }); }), 1.0);
  const Real x = 3;
  expect(es::grad(x, [&](Real same) { return same * x; }), 3.0);
}

TEST_CASE("a derivative has the type and the shape of its argument") {
  const es::Exp<Spring> slope =
      es::grad(Spring{2, 5, 3}, [](const auto& s) { return s.stiffness * s.length * es::cast<double>(s.turns); });
  expect(es::Exp(std::tuple{slope.length, slope.turns, slope.stiffness}), {15, 0, 10});
  const auto [by_rows, by_scale] =
      es::grad(std::tuple{es::unconcat(es::use({1.0, 2.0, 4.0}), es::use({2, 0, 1})), 3.0}, [](const auto& both) {
        return es::sum(es::map(std::get<0>(both), [](const Reals& row) { return squared(es::sum(row)); })) *
               std::get<1>(both);
      });
  expect(by_rows, {{18, 18}, {}, {24}});
  expect(by_scale, 25.0);
}

TEST_CASE("derivatives of the math functions") {
  check_derivative([](const Reals& x) {
    const Reals h = x * 0.6;
    return es::sin(x) + es::cos(x) + es::tan(h) + es::asin(h) + (2 * es::acos(h)) + es::atan(x) + es::sinh(x) +
           es::cosh(x) + es::tanh(x) + es::asinh(x) + es::acosh(x + 1) + es::atanh(h);
  });
  check_derivative([](const Reals& x) {
    return es::exp(x) + es::exp2(x) + es::exp10(-x) + es::expm1(x) + es::log(x) + es::log2(x) + es::log10(x) +
           es::log1p(x) + es::sqrt(x) + es::cbrt(-x) + es::erf(x) + (2 * es::erfc(x));
  });
  check_derivative([](const Reals& x) { return es::tgamma(x * 3) + es::lgamma(x * 40) + es::lgamma((x * 0.5) - 2); });
  check_derivative([](const Reals& x) {
    const Reals y = es::reverse(x);
    return es::pow(x, y) + es::pow(-x, 3) + es::atan2(x, -y) + es::hypot(x, y) + es::fma(x, y, x) + es::fmod(x * 7, y) +
           es::remainder(x * 5, y) + es::mod(x * 7, -y) + es::floor_div(x * 7, y) + es::fdim(x, y) + es::fmin(x, y) +
           es::clamp(x, 0.8, y) + es::copysign(x, y - 1) + es::abs(x - 1) + (es::round(x) * es::floor(x));
  });
  check_derivative([](const Reals& x) {
    return es::map(x * 9, [](Real e) {
      return es::get<0>(es::frexp(e)) + es::ldexp(e, -es::ilogb(e) - 1) + squared(es::get<0>(es::modf(e)));
    });
  });
  expect(es::grad(1.5F,
                  [](es::Exp<float> x) { return squared(es::cast<double>(x)) + es::cast<double>(es::cast<int>(x)); }),
         3.0F);
  expect(
      es::grad(0.0,
               [](Real x) { return es::pow(x, 0) + es::pow(x, 1) + es::pow(x, 2) + es::ldexp(x, 2) + es::mod(x, -3); }),
      6.0);
}

TEST_CASE("derivatives of complex functions, also on the axes") {
  const RealFunction f = [](const Reals& x) {
    const auto z = es::complex(es::take(x, 3), es::drop(x, 3));
    const auto w = es::exp(z) + es::log(z) + es::sqrt(z) + (es::sin(z) / es::cos(z)) + es::pow(z, z + 1) +
                   (es::conj(z) * es::abs(z));
    return es::concat(es::real(w), es::imag(w));
  };
  check_at({0.7, 0, 1, 0, 1.2, 1}, f);
}

TEST_CASE("ties go to the first, and abs is flat at zero") {
  expect(gradient({1, 1}, [](const Reals& x) { return es::min(x[0], x[1]) + (2 * es::max(x[1], x[0])); }), {1, 2});
  expect(gradient({1, 3, 3, 1}, [](const Reals& x) { return es::maximum(x) + (2 * es::minimum(x)); }), {2, 1, 0, 0});
  expect(std::get<1>(es::jvp(es::use({3.0, 3.0}), es::use({1.0, 2.0}), [](const Reals& x) { return es::maximum(x); })),
         1.0);
  expect(es::grad(0.0, es::abs), 0.0);
}

TEST_CASE("an overwriting scatter's derivative follows the value that won") {
  const auto x = es::use(distinct_reals(5000));
  const auto [value, slope] =
      es::value_and_grad(x, [](const Reals& v) { return es::scatter(es::fill(1, 0.0), es::fill(v.size(), 0), v)[0]; });
  expect(es::sum(slope) == 1 && dot_of(slope, x) == value, true);
}

TEST_CASE("what a program does not choose contributes exactly zero") {
  const Doubles x{-1, 0, 4};
  const auto guarded = [](const Reals& v) {
    const Reals roots = es::sqrt(v);
    return es::sum(es::cond(v > 0, roots, 0.0)) + es::sum(es::compact(roots, v > 0)) + roots[2] +
           es::sum(es::map(
               v, [](Real e) { return es::cond(e > 0, es::sqrt(e), 0.0) + es::sqrt(es::cond(e > 0, e, 0.0)); }));
  };
  expect(gradient(x, guarded), {0, 0, 1.25});
  expect(std::get<1>(es::jvp(es::use(x), es::fill(3, 1.0), guarded)), 1.25);
  expect(es::hessian(es::use(x), guarded), {0, 0, 0, 0, 0, 0, 0, 0, -5.0 / 32});
  const auto weights = es::reshape(es::use({1.0, HUGE_VAL}), {1, 2});
  expect(gradient({3}, [&](const Reals& v) { return es::matmul(v, weights)[0]; }), {1});
  expect(
      gradient({3}, [](const Reals& v) { return es::cond(v[0] > 0, v[0], es::sum(es::sin(v + es::fill(2, v[5])))); }),
      {1});
}

TEST_CASE("the norm of an empty row has the tangent zero") {
  const auto norms = [](const Reals& v) {
    return es::sum(
        es::map(es::unconcat(v, es::use({2, 0, 1})), [](const Reals& row) { return es::sqrt(es::sum(row * row)); }));
  };
  expect(std::get<1>(es::jvp(es::use({3.0, 4.0, 2.0}), es::use({5.0, 0.0, 1.0}), norms)), 4.0);
}

TEST_CASE("a given rule contributes zero where its result is not chosen") {
  const auto root = [](const Reals& v) {
    const auto rule = [](const Reals& at, const Reals& d) { return d / (2 * es::sqrt(at)); };
    return es::with_derivative(v, es::sqrt, rule, rule);
  };
  expect(gradient({0, 4}, [&](const Reals& v) { return es::sum(es::cond(v > 1, root(v), 0.0)); }), {0, 0.25});
  expect(gradient({0, 4},
                  [](const Reals& v) { return es::sum(es::compact(es::real(es::log(es::complex(v, v * 0))), v > 1)); }),
         {0, 0.25});
}

TEST_CASE("indices and extents that the function never computes do not fail") {
  using es::Index;
  const Index none = es::use(Longs{0})[0];
  const Index broken = es::use(Longs{})[0];
  const auto x = es::use({1.0, 2.0, 3.0});
  const auto over = [&](const Index& count, const std::function<Real(const Reals&, const Index&)>& f) {
    return es::grad(x, [&](const Reals& v) {
      return v[0] + es::sum(es::generate(count, [&](const Index& i) { return f(v, i); }));
    });
  };
  const auto inner = [&](const Reals& v, const Real& scale) {
    return es::sum(es::generate(broken, [&](const Index& j) { return v[j] * scale; }));
  };
  expect(over(none,
              [&](const Reals& v, const Index& i) { return v[(i + 1) % none] + v[i + (3 / none)] + inner(v, v[i]); }),
         {1, 0, 0});
  expect(over(3, [&](const Reals& v, const Index& i) { return es::cond(i > 5, v[i + broken] + inner(v, v[i]), v[i]); }),
         {2, 1, 1});
  expect(
      es::grad(x, [&](const Reals& v) { return es::iterate(none, v[0], [&](const Real& s) { return inner(v, s); }); }),
      {1, 0, 0});
}

TEST_CASE("many conditions on one array make a derivative of moderate size") {
  const auto f = [](Reals v) {
    for (int k = 0; k < 30; ++k) v = es::cond(v[0] > 0, es::cond(v[1] > k, v, v * 2), v);
    return es::sum(v);
  };
  const auto slope = every_configuration().front().engine.run(gradient({1, 20}, f));
  CHECK(slope.to_vector() == Doubles{2, 2});
}

TEST_CASE("a second derivative is right where the first is zero") {
  const auto f = [](const Reals& x) { return es::sum(squared(es::drop(x * x, 1) - 1)); };
  expect(es::hessian(es::use({1.0, 1.0}), f), {0, 0, 0, 8});
}

TEST_CASE("stop_gradient and with_derivative replace a derivative") {
  expect(es::grad(3.0, [](Real x) { return x * es::stop_gradient(x * x); }), 9.0);
  const auto rounded = [](const Reals& x) {
    const auto rule = [](const Reals& at, const Reals& d) { return d * at; };
    return es::sum(es::with_derivative(x, [](const Reals& v) { return es::floor(v); }, rule, rule));
  };
  const auto x = es::use({1.5, 2.5});
  expect(std::get<0>(es::value_and_grad(x, rounded)), 3.0);
  expect(es::grad(x, rounded), {1.5, 2.5});
  expect(std::get<1>(es::jvp(x, x, rounded)), 8.5);
  expect(es::hessian(x, rounded), {1, 0, 0, 1});
}

TEST_CASE("a derivative that would be lost is refused") {
  const auto by_bits = [](Real x) { return es::bit_cast<double>(es::bit_cast<std::int64_t>(x) >> 1); };
  CHECK_THROWS_WITH_AS(es::grad(1.0, by_bits), doctest::Contains("bit_cast has no derivative"), es::Error);
  const auto captures = [](Real x) {
    const auto rule = [](Real, Real d) { return d; };
    return es::with_derivative(1.0, [&](Real y) { return x * y; }, rule, rule);
  };
  CHECK_THROWS_WITH_AS(es::grad(1.0, captures), doctest::Contains("captures a value"), es::Error);
  CHECK_THROWS_WITH_AS(es::grad(1.0, [](Real x) { return Real(es::run(x)); }),
                       doctest::Contains("parameter is used outside"), es::Error);
}

TEST_CASE("the function's own errors are raised, although the gradient does not need its value") {
  const auto checked = [](const Reals& x) {
    return es::sum(es::map(x, [](Real e) { return es::check(e > 0, e, "{} is negative", e); }));
  };
  expect_error<es::CheckError>(gradient({1, -2}, checked), "derivative_test.cpp");
  expect_error<es::BoundsError>(
      gradient({1, 2}, [](const Reals& x) { return es::sum(es::gather(x, es::use({0, 7}))); }), "index 7");
  expect_error<es::ShapeError>(gradient({1, 2, 3}, [](const Reals& x) { return dot_of(x, es::take(x, 2)); }), "differ");
  const auto x = es::use({1.0, 2.0});
  expect_error<es::BoundsError>(
      std::get<1>(es::vjp(x, x, [](const Reals& v) { return es::gather(v, es::use({0, 7})); })), "index 7");
  expect_error<es::ShapeError>(std::get<1>(es::jvp(x, es::take(x, 1), squared)), "a derivative has the shape");
}

} // namespace derivative_functions
} // namespace
