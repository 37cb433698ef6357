// Numbers: common types, integers that wrap, casts that saturate, complex numbers and tuples.
#include "support/configurations.hpp"

#include <bit>
#include <cmath>
#include <limits>

namespace {

constexpr std::int32_t int_min = std::numeric_limits<std::int32_t>::min();
constexpr std::int32_t int_max = std::numeric_limits<std::int32_t>::max();
constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();
constexpr double infinity = std::numeric_limits<double>::infinity();

template <class T> std::vector<T> edge_values() {
  using Limits = std::numeric_limits<T>;
  std::vector<T> values{Limits::min(), static_cast<T>(Limits::min() + 1), Limits::max(),
                        static_cast<T>(Limits::max() / 3)};
  for (const int small : {-7, -1, 0, 1, 2, 3, 7, 8, 31, 32, 63, 64, 100}) values.push_back(static_cast<T>(small));
  return values;
}

} // namespace

TEST_CASE("a C++ number takes the type that it meets, and expressions meet in the wider") {
  const auto bytes = es::use(std::vector<std::uint8_t>{250, 3});
  const auto floats = es::use({1.5F, 2.F});
  static_assert(std::is_same_v<decltype(bytes + 10), es::Vector<std::uint8_t>>);
  static_assert(std::is_same_v<decltype(floats * 0.1), es::Vector<float>>);
  static_assert(std::is_same_v<decltype(es::use(Ints{1}) + es::Index{1}), es::Vector<std::int64_t>>);
  static_assert(std::is_same_v<decltype(es::cond(es::Exp<bool>(true), 1, 2)), es::Exp<int>>);
  expect(bytes + 10, {4, 13});
  expect(floats * 0.1, {1.5F * 0.1F, 2.F * 0.1F});
  expect(bytes * floats, {375.F, 6.F});
  expect(es::use(Ints{int_max}) + 1, {int_min});
  expect(es::use(Ints{int_max}) + es::Index{1}, {std::int64_t{int_max} + 1});
}

TEST_CASE_TEMPLATE("integer division and shifts hold at the edges", T, std::int8_t, std::uint16_t, std::int32_t,
                   std::uint32_t, std::int64_t, std::uint64_t) {
  using Unsigned = std::make_unsigned_t<T>;
  std::vector<T> a, b, quotients, remainders, left, right;
  for (const T x : edge_values<T>()) {
    for (const T y : edge_values<T>()) {
      if (y == 0) continue;
      const bool negates = std::is_signed_v<T> && y == static_cast<T>(-1);
      const bool shifts_out = static_cast<Unsigned>(y) >= 8 * sizeof(T);
      a.push_back(x);
      b.push_back(y);
      quotients.push_back(static_cast<T>(negates ? 0 - static_cast<Unsigned>(x) : static_cast<Unsigned>(x / y)));
      remainders.push_back(static_cast<T>(negates ? 0 : x % y));
      left.push_back(static_cast<T>(shifts_out ? 0 : static_cast<std::uint64_t>(x) << y));
      right.push_back(shifts_out ? static_cast<T>(std::cmp_less(x, 0) ? -1 : 0) : static_cast<T>(x >> y));
    }
  }
  const auto x = es::borrow(a);
  const auto y = es::borrow(b);
  on_each([&](const es::Engine& engine) {
    const auto [q, r, l, s] = engine.run(x / y, x % y, x << y, x >> y);
    CHECK(q.to_vector() == quotients);
    CHECK(r.to_vector() == remainders);
    CHECK(l.to_vector() == left);
    CHECK(s.to_vector() == right);
  });
}

TEST_CASE("the lowest integer over -1 wraps, as literals and as data") {
  expect(es::Exp<int>(int_min) / -1, int_min);
  expect(es::Exp<int>(int_min) % -1, 0);
  expect(es::use(Ints(20, int_min)) / -1, Ints(20, int_min));
  expect(es::use(Ints(20, int_min)) % es::use(Ints(20, -1)), Ints(20, 0));
}

TEST_CASE("floor_div rounds down, and mod has the sign of the divisor") {
  const auto a = es::use({7, -7, 7, -7, 6});
  const auto b = es::use({2, 2, -2, -2, -3});
  expect(es::floor_div(a, b), {3, -4, -4, 3, -2});
  expect(es::mod(a, b), {1, 1, -1, -1, 0});
  expect(es::mod(es::use({5.5, -5.5}), 2), {1.5, 0.5});
}

TEST_CASE("a cast to an integer saturates, and NaN gives 0") {
  const auto x = es::use({-1e30, -129.5, -0.9, 2.9, 255.9, 3e9, infinity, not_a_number});
  expect(es::cast<std::int8_t>(x), {-128, -128, 0, 2, 127, 127, 127, 0});
  expect(es::cast<std::uint8_t>(x), {0, 0, 0, 2, 255, 255, 255, 0});
  expect(es::cast<int>(es::cast<float>(x)), {int_min, -129, 0, 2, 255, int_max, int_max, 0});
  expect(es::cast<std::uint32_t>(x), {0, 0, 0, 2, 255, 3000000000U, 4294967295U, 0});
  expect(es::cast<std::int64_t>(x), {INT64_MIN, -129, 0, 2, 255, 3000000000, INT64_MAX, 0});
  expect(es::cast<std::uint64_t>(x), {0, 0, 0, 2, 255, 3000000000, UINT64_MAX, 0});
  expect(es::cast<bool>(es::use({0, 256, -1})), {false, true, true});
  expect(es::bit_cast<std::uint32_t>(es::use({1.F, -2.F})), {0x3f800000U, 0xc0000000U});
}

TEST_CASE("floating arithmetic is as written, and only fma fuses") {
  const auto x = es::use(std::vector(20, 1 + 0x1p-30));
  expect(x * x - (1 + 0x1p-29), std::vector(20, 0.0));
  expect(es::fma(x, x, -(1 + 0x1p-29)), std::vector(20, 0x1p-60));
  expect((x + 0x1p60) - 0x1p60, std::vector(20, 0.0));
}

TEST_CASE("min and max propagate NaN, and fmin and fmax do not") {
  const auto a = es::use({not_a_number, 1.0, 2.0, -0.0});
  const auto b = es::use({1.0, not_a_number, 3.0, 0.0});
  expect(es::isnan(es::min(a, b)) && es::isnan(es::max(a, b)), {true, true, false, false});
  expect(es::fmin(a, b) + es::fmax(a, b), {2, 2, 5, 0});
  expect(es::signbit(es::min(b, a))[3] && !es::signbit(es::max(a, b))[3], true);
  expect(es::clamp(es::use({-5, 3, 12}), 0, 9), {0, 3, 9});
}

TEST_CASE_TEMPLATE("the functions of <bit> agree with the standard ones", T, std::uint8_t, std::uint32_t,
                   std::uint64_t) {
  const std::vector<T> values = edge_values<T>();
  using Counts = std::tuple<int, int, int, int, int, int, bool, T, T, T, T>;
  std::vector<Counts> wanted;
  wanted.reserve(values.size());
  for (const T x : values) {
    wanted.emplace_back(std::popcount(x), std::countl_zero(x), std::countr_zero(x), std::countl_one(x),
                        std::countr_one(x), std::bit_width(x), std::has_single_bit(x), std::bit_floor(x),
                        std::bit_ceil(static_cast<T>(x / 2)), std::rotl(x, 11), std::rotr(x, -3));
  }
  expect(es::map(es::borrow(values),
                 [](auto x) {
                   return std::tuple{es::popcount(x),     es::countl_zero(x), es::countr_zero(x),    es::countl_one(x),
                                     es::countr_one(x),   es::bit_width(x),   es::has_single_bit(x), es::bit_floor(x),
                                     es::bit_ceil(x / 2), es::rotl(x, 11),    es::rotr(x, -3)};
                 }),
         wanted);
}

TEST_CASE("complex numbers") {
  using Complex = std::complex<double>;
  const std::vector<Complex> values{{3, 4}, {-1, 0.5}, {0, -2}, {1e3, -1e-3}};
  const auto z = es::borrow(values);
  expect(z * es::conj(z) + Complex(0, 1), {{25, 1}, {1.25, 1}, {4, 1}, {1e6 + 1e-6, 1}});
  expect(es::sum(es::take(z, 3)), {2, 2.5});
  expect(es::complex(es::iota<float>(40), 1.F)[39], {39, 1});
  on_each([&](const es::Engine& engine) {
    const auto small = z / 1000.0 + 1;
    const auto [quotient, root, power, wave] =
        engine.run(Complex(1, 2) / z, es::sqrt(z), es::pow(z, small), es::sin(small) * es::cos(small));
    for (int k = 0; const Complex value : values) {
      const auto is_near = [](Complex a, Complex b) { return std::abs(a - b) <= 1e-13 * std::abs(b); };
      const Complex scaled = (value / 1000.0) + 1.0;
      CHECK(is_near(quotient.data()[k], Complex(1, 2) / value));
      CHECK(is_near(root[k], std::sqrt(value)));
      CHECK(is_near(power[k], std::pow(value, scaled)));
      CHECK(is_near(wave[k++], std::sin(scaled) * std::cos(scaled)));
    }
  });
}

TEST_CASE("tuples are built, taken apart and compared") {
  const auto pairs = es::zip(es::use({2, 1, 1}), es::use({0.5F, 4.F, 3.F}));
  expect(es::map(pairs,
                 [](auto pair) {
                   auto [n, x] = pair;
                   return std::tuple{x * 2, std::tuple{n + 1, true}};
                 }),
         {{1.F, {3, true}}, {8.F, {2, true}}, {6.F, {2, true}}});
  expect(es::minimum(pairs), {1, 3.F});
  expect(pairs < std::tuple{1, 3.5}, {false, false, true});
  expect(std::get<1>(es::unzip(pairs)), {0.5F, 4.F, 3.F});
}

TEST_CASE("an expression outlives the variables that it was made of") {
  const auto make = [] {
    const auto a = es::use(Ints{1, 2, 3});
    const int k = 5;
    return a * k + 1;
  };
  auto x = make();
  expect(x, {6, 11, 16});
  x = es::map(x, std::negate{});
  x += x * x;
  expect(x, {30, 110, 240});
  expect([]<class T>(es::Vector<T> v) { return es::sum(v); }(x + x), 760);
}

TEST_CASE("linspace spans the whole range of its type") { expect(es::linspace(-3e38F, 3e38F, 3), {-3e38F, 0, 3e38F}); }

TEST_CASE("increments give a variable a new expression") {
  es::Exp<int> x = 5;
  const es::Exp<int> before = x++;
  expect(es::vector_of(before, ++x), {5, 7});
}

TEST_CASE_TEMPLATE("extremes of whole vectors order the zeros and keep NaN", T, float, double) {
  const T nan = std::numeric_limits<T>::quiet_NaN();
  const auto repeated = [](std::vector<T> values) {
    return es::materialize(es::flatten(es::replicate(es::use(values), 40)));
  };
  const auto a = repeated({0, -T{0}, nan, 1, -3, -2});
  const auto b = repeated({-T{0}, 0, 1, nan, 2, -5});
  const auto agree = [](const es::Vector<T>& x, const es::Vector<T>& y) {
    return es::all((es::isnan(x) && es::isnan(y)) || (x == y && es::signbit(x) == es::signbit(y)));
  };
  expect(agree(es::min(a, b), repeated({-T{0}, -T{0}, nan, nan, -3, -5})), true);
  expect(agree(es::max(a, b), repeated({0, 0, nan, nan, 2, -2})), true);
}

TEST_CASE("an enumerator is its integer") {
  enum Kind : std::uint8_t { leaf, pair = 200 };
  enum class Side : std::int8_t { left = -1, right = 1 };
  const auto kinds = es::use({0, 200, 1});
  expect(es::cond(kinds == pair, Side::left, kinds + leaf), {0, -1, 1});
  expect(es::Exp<int>(Side::left) + kinds[Side::right], 199);
}
