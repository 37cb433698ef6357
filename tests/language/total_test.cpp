// Totals of integers: exact sums of 32 bits, and initial values of wider types.
#include "support/configurations.hpp"

#include <espalier/tree.hpp>

#include <numeric>

namespace {

constexpr int two_billion = 2'000'000'000;
constexpr std::int64_t four_billion = 4'000'000'000;

template <class X> void expect_overflow(const X& program, const std::string& total, Here here = Here::current()) {
  expect_error<es::ArithmeticError>(program, "sum: the total " + total + " does not fit", here);
}

/// The result must have the very type of `wanted`.
template <class T, class U> void expect_typed(const es::Exp<T>& program, const U& wanted, Here here = Here::current()) {
  static_assert(std::is_same_v<T, U>);
  expect(program, wanted, here);
}

} // namespace

TEST_CASE("a sum of 32-bit integers that does not fit says what to cast") {
  expect_error<es::ArithmeticError>(
      es::sum(es::fill(3000, 1'000'000)),
      "sum: the total 3000000000 does not fit int32_t; write es::sum(es::cast<std::int64_t>(a))");
  expect_error<es::ArithmeticError>(
      es::sum(es::use({UINT32_MAX, 1U})),
      "sum: the total 4294967296 does not fit uint32_t; write es::sum(es::cast<std::uint64_t>(a))");
  expect_overflow(es::sum(es::use({INT32_MAX, 1})), "2147483648");
  expect_overflow(es::sum(es::use({INT32_MIN, -1})), "-2147483649");
  expect_overflow(es::sum(es::filter(es::fill(65536, 65536), [](auto x) { return x > 0; })), "4294967296");
  expect_typed(es::sum(es::cast<std::int64_t>(es::fill(3000, 1'000'000))), std::int64_t{3'000'000'000});
}

TEST_CASE("a sum of 32-bit integers that fits is exact, whatever its partial sums") {
  expect_typed(es::sum(es::use({INT32_MAX - 1, 1})), INT32_MAX);
  expect_typed(es::sum(es::use({INT32_MIN + 1, -1})), INT32_MIN);
  expect_typed(es::sum(es::use({UINT32_MAX - 1, 1U})), UINT32_MAX);
  for (const std::int64_t size : awkward_sizes()) {
    Ints values(static_cast<std::size_t>(size), two_billion);
    values.resize(2 * values.size(), 1 - two_billion);
    expect(es::sum(es::borrow(values)), static_cast<int>(size));
  }
}

TEST_CASE("a sum does not pass for exact because it wraps 64 bits too" * doctest::test_suite("large")) {
  const auto total = es::sum(es::fill(std::int64_t{1} << 33, 1U << 31U));
  CHECK(problem_with_error<es::ArithmeticError>([&] { es::Engine({.target = es::Target::cpu}).run(total); },
                                                "8589934592 elements are too many") == "");
}

TEST_CASE("sums along axes, rows and keys are exact or raise") {
  const Ints values{two_billion, two_billion, -two_billion, 5 - two_billion};
  const auto m = es::use(values, {2, 2});
  expect(es::sum(m, es::Axis{0}), {0, 5});
  expect_overflow(es::sum(es::take(m, 1), es::Axis{1}), "4000000000");
  expect_overflow(es::sum(es::drop(es::transpose(m), 1, es::Axis{1}), es::Axis{0}), "-3999999995");
  expect_overflow(es::sum(es::use(Ints(3, two_billion), Longs{3}), es::Axis{0}), "6000000000");

  const auto v = es::use(values);
  expect(es::map(es::unconcat(v, es::use({3, 0, 1})), es::sum), {two_billion, 0, 5 - two_billion});
  expect_overflow(es::map(es::unconcat(v, es::use({2, 1, 1})), es::sum), "4000000000");

  const auto by_key = [&](const Ints& keys) {
    return es::key(es::use(keys), v, [](auto, auto group) { return es::sum(group); });
  };
  expect(by_key({7, 7, 7, 3}), {two_billion, 5 - two_billion});
  expect_overflow(by_key({7, 7, 1, 3}), "4000000000");
  const std::string plan = es::explain(by_key({7, 7, 7, 3})).text();
  CHECK(plan.find("sort") == std::string::npos);
  CHECK(plan.find("scatter + scatter") == std::string::npos);
}

TEST_CASE("a sum raises inside functions and loops, but not on the side that is not chosen") {
  const auto v = es::use({1'000'000'000, 1'000'000'000});
  expect_overflow(es::map(es::use({0, 1, 2}), [&](auto k) { return es::sum(v * k); }), "4000000000");
  expect(es::map(es::use({0, 1, 2}), [&](auto k) { return es::cond(k < 2, es::sum(v * k), -1); }),
         {0, two_billion, -1});
  const auto spread = [](const es::Vector<int>& now) { return es::fill(2, es::sum(now)); };
  expect(es::iterate(1, v, spread), {two_billion, two_billion});
  expect_overflow(es::iterate(2, v, spread), "4000000000");
  const auto m = es::replicate(v * 2, 3);
  expect(es::cond(v[0] < 0, es::sum(m, es::Axis{1}), es::fill(3, 1)), {1, 1, 1});
}

TEST_CASE("the check of a sum takes no pass and no memory") {
  const auto m = es::use(Ints(1200, 1), {30, 40});
  const auto positive = es::filter(es::flatten(m), [](auto x) { return x > 0; });
  for (const es::Report& report : {es::explain(es::sum(m * m), es::maximum(m)), es::explain(es::sum(m, es::Axis{0})),
                                   es::explain(es::sum(m, es::Axis{1}) + 1), es::explain(es::map(es::rows(m), es::sum)),
                                   es::explain(es::sum(positive))}) {
    CHECK(std::pair(report.kernels(), report.temporaries()) == std::pair(1, 0));
  }
}

TEST_CASE("+ wraps, and so do folds, scans, scatters and products with it") {
  constexpr auto wrapped = static_cast<int>(four_billion - (std::int64_t{1} << 32));
  const auto v = es::use({two_billion, two_billion});
  expect(v + v, {wrapped, wrapped});
  expect_typed(es::fold(v, 0, std::plus{}), wrapped);
  expect(es::scan(v, std::plus{}), {two_billion, wrapped});
  expect(es::scatter(es::use({0}), es::use({0, 0}), v, std::plus{}), {wrapped});
  expect_typed(es::matmul(v, es::use({1, 1})), wrapped);
}

TEST_CASE("an initial value of a wider C++ integer type sets the type of the total") {
  const auto v = es::use({two_billion, two_billion, 1});
  expect_typed(es::fold(v, std::int64_t{0}, std::plus{}), four_billion + 1);
  expect_typed(es::fold(v, 0LL, std::plus{}), four_billion + 1);
  expect(es::fold(es::replicate(v, 2), std::int64_t{0}, std::plus{}, es::Axis{0}), {four_billion, four_billion, 2});
  expect(es::exclusive_scan(v, std::int64_t{0}, std::plus{}), {0, two_billion, four_billion});
  expect(es::exclusive_scan_right(v, four_billion, std::plus{}), {6'000'000'001, four_billion + 1, four_billion});
  expect_typed(es::inner_product(v, es::fill(3, 1), std::int64_t{0}, std::plus{}, std::multiplies{}), four_billion + 1);
  expect(es::map(es::unconcat(v, es::use({2, 1})), [](auto row) { return es::fold(row, 0L, std::plus{}); }),
         {four_billion, 1});

  const auto add_pairs = [](auto a, auto b) {
    return std::tuple{es::get<0>(a) + es::get<0>(b), es::max(es::get<1>(a), es::get<1>(b))};
  };
  expect_typed(es::fold(es::zip(v, v), std::tuple{std::int64_t{0}, 0}, add_pairs),
               std::tuple{four_billion + 1, two_billion});
}

TEST_CASE("a plain 0 is an int, and so widens only what is narrower") {
  expect_typed(es::fold(es::fill(3, std::uint8_t{200}), 0, std::plus{}), 600);
  expect_typed(es::fold(es::fill(3, std::int16_t{-30000}), 0, std::plus{}), -90000);
  expect_typed(es::fold(es::iota(1000) < 300, 0, std::plus{}), 300);
  expect_typed(es::fold(es::fill(3, std::uint8_t{200}), std::uint8_t{0}, std::plus{}), std::uint8_t{600 % 256});
  expect_typed(es::fold(es::fill(2, 2'000'000'000U), 0, std::plus{}), 4'000'000'000U);
  expect_typed(es::fold(es::fill(2, four_billion), 0, std::plus{}), 2 * four_billion);
  expect_typed(es::fold(es::fill(3, 0.5F), std::int64_t{0}, std::plus{}), 1.5F);
}

TEST_CASE("signed elements keep their sign beside a wider unsigned start") {
  const auto v = es::fill(2, -two_billion);
  expect_typed(es::fold(v, std::size_t{0}, std::plus{}), -four_billion);
  expect_typed(es::reducer(std::size_t{0}, std::plus{}, std::plus{})(v), -four_billion);
  expect_typed(es::fold(es::fill(2, UINT32_MAX), std::size_t{2}, std::plus{}), std::uint64_t{1} << 33U);
}

TEST_CASE("operations with a zero of their own keep the type of narrow elements") {
  const auto bytes = es::use(std::vector<std::uint8_t>{200, 100, 1});
  expect_typed(es::largest_change()(bytes, es::reverse(bytes)), std::uint8_t{199});
  expect(es::tree::rootfix(es::use({0, 1, 1}), bytes, std::plus{}), {200, 300 % 256, 201});
}
