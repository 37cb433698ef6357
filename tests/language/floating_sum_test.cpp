// Long floating sums in scatters, scans and tables of groups. Most add one number many times, which is the worst case
// for a plain loop, since its roundings all lean one way. The right value is then a product.
#include "support/configurations.hpp"

#include <cmath>
#include <limits>

namespace {

/// A plain loop over `many_terms` tenths is off by thousands of times the type's epsilon.
constexpr std::int64_t many_terms = 40'000;
template <class T> constexpr T tenth = T(0.1);

/// Each total must be that of its count of tenths, with no more error than a few hundred additions make.
template <class T, int R>
void expect_tenths(const es::Array<T, R>& totals, const std::function<std::int64_t(std::int64_t)>& count_at,
                   const std::vector<Configuration>& engines = {}, Here here = Here::current()) {
  const auto problem = [&](const es::Engine& engine) -> std::string {
    for (std::int64_t k = 0; const T total : engine.run(totals).to_vector()) {
      const long double wanted = static_cast<long double>(count_at(k++)) * tenth<T>;
      if (!(std::abs(total - wanted) <= 300 * std::numeric_limits<T>::epsilon() * wanted))
        return shown((total - wanted) / wanted) + " as the relative error at " + std::to_string(k - 1);
    }
    return "";
  };
  if (engines.empty()) require_everywhere(problem, here);
  on_each(engines, [&](const es::Engine& engine) { CHECK(problem(engine) == ""); });
}

auto always(std::int64_t count) {
  return [count](std::int64_t) { return count; };
}

std::vector<Configuration> on_the_cpu() { return {every_configuration()[1], every_configuration()[2]}; }

} // namespace

TEST_CASE_TEMPLATE("a scattered sum is accurate in a destination of any size", T, float, double) {
  // The updates alternate between two targets, so consecutive updates never have the same target.
  for (const std::int64_t size : {2, 5000, 300'000}) {
    const auto places = es::iota(2 * many_terms) % 2 * (size - 1);
    expect_tenths(es::scatter(es::fill(size, T{0}), places, tenth<T>, std::plus{}),
                  [&](std::int64_t k) { return k == 0 || k == size - 1 ? many_terms : 0; });
  }
}

TEST_CASE("a scattered sum is accurate in a destination far larger than its indices, and in a loop's state") {
  const auto places = es::iota(many_terms / 2) % 2 * 299'999;
  const auto step = [&](auto state) { return es::scatter(state, places, tenth<float>, std::plus{}); };
  expect_tenths(es::iterate(2, es::fill(300'000, 0.F), step),
                [](std::int64_t k) { return k % 299'999 == 0 ? many_terms / 2 : 0; });
}

TEST_CASE("small updates of a large element are not lost") {
  for (const int size : {1, 100'000}) {
    const auto total = es::scatter(es::fill(size, 0x1p25F), es::fill(50'000, 0), 1, std::plus{})[0];
    expect(es::abs(total - (0x1p25F + 50'000)) <= 256, true);
  }
}

TEST_CASE("scattered sums of rows, complex numbers and tuples are accurate") {
  const auto places = es::fill(many_terms, 0);
  const auto first = [](std::int64_t k) { return k == 0 ? many_terms : 0; };
  expect_tenths(es::scatter(es::fill({1, 2}, 0.F), places, tenth<float>, std::plus{}), always(many_terms));
  const auto sum_and_count = [](auto x, auto y) {
    return std::tuple{es::get<0>(x) + es::get<0>(y), es::get<1>(x) + es::get<1>(y) + 1};
  };
  for (const int size : {1, 5000}) {
    using Z = std::complex<double>;
    expect_tenths(es::imag(es::scatter(es::fill(size, Z(0)), places, Z(1, tenth<double>), std::plus{})), first);
    const auto pairs =
        es::scatter(es::fill(size, std::tuple{0.F, 0}), places, std::tuple{tenth<float>, 0}, sum_and_count);
    expect_tenths(std::get<0>(es::unzip(pairs)), first);
  }
}

TEST_CASE_TEMPLATE("a long scattered sum keeps infinities, NaN and the sign of zero", T, float, double) {
  using Limits = std::numeric_limits<T>;
  const auto terms = es::use({-T{0}, Limits::infinity(), Limits::max(), Limits::quiet_NaN(), T{1}});
  const auto places = es::iota(5000) % 5;
  for (const int size : {6, 20'000}) {
    const auto sums = es::take(es::scatter(es::fill(size, -T{0}), places, es::gather(terms, places), std::plus{}), 6);
    expect(es::cond(es::isnan(sums), -1, sums), {0, Limits::infinity(), Limits::infinity(), -1, 1000, 0});
    expect(es::signbit(sums) && sums == 0, {true, false, false, false, false, true});
  }
}

TEST_CASE("a scattered sum in which nothing collides rounds each element once") {
  const auto old = es::random_normal<float>(5000, 1) * 1e4F;
  const auto more = es::materialize(es::random_normal<float>(5000, 2));
  expect(es::all(es::scatter(old, es::iota(5000), more, std::plus{}) == old + more), true);
}

TEST_CASE_TEMPLATE("scattered sums are accurate inside functions and their loops", T, float, double) {
  const auto add_many = [](es::Index count, auto table) {
    return es::scatter(table, es::iota(count) % 2, tenth<T>, std::plus{});
  };
  const auto counts = es::use({many_terms, std::int64_t{6}});
  const auto count_at = [](std::int64_t k) { return k == 0 ? many_terms : 6; };
  expect_tenths(es::map(counts, [&](es::Index n) { return add_many(2 * n, es::fill(2, T{0}))[1]; }), count_at);
  const auto in_loops = [&](es::Index n) {
    const auto twice = [&](auto table) {
      return es::iterate(2, table, [&](auto same) { return add_many(n / 2, same); });
    };
    return es::iterate(2, es::fill(2, es::cast<T>(n * 0)), twice)[0];
  };
  expect_tenths(es::map(counts + es::use({0, 2}), in_loops), [](std::int64_t k) { return k == 0 ? many_terms : 8; });
}

TEST_CASE_TEMPLATE("a scan down columns is accurate", T, float, double) {
  constexpr std::int64_t height = 20'000;
  const auto matrix = es::fill({height, 9}, tenth<T>);
  expect_tenths(es::scan(matrix, std::plus{}, es::Axis{0}), [](std::int64_t k) { return (k / 9) + 1; });
  expect_tenths(es::exclusive_scan_right(matrix, tenth<T>, std::plus{}, es::Axis{0}),
                [](std::int64_t k) { return height - (k / 9); });
}

TEST_CASE("a scan of tuples down columns is accurate, and keeps its operands in order") {
  const auto sum_and_first = [](auto x, auto y) { return std::tuple{es::get<0>(x) + es::get<0>(y), es::get<1>(x)}; };
  const auto pairs = es::zip(es::fill({12'000, 9}, tenth<float>), es::iota<int>({12'000, 9}));
  const auto [sums, firsts] = es::unzip(es::scan(pairs, sum_and_first, es::Axis{0}));
  expect_tenths(sums, [](std::int64_t k) { return (k / 9) + 1; });
  expect(es::all(firsts == es::iota<int>({12'000, 9}) % 9), true);
}

TEST_CASE("a long scan down columns keeps infinities and the sign of zero") {
  const auto column = [](es::Index, es::Index j) { return es::cond(j == 0, es::Exp<float>(3e36F), -0.F); };
  const auto ends = es::scan(es::generate({3000, 9}, column), std::plus{}, es::Axis{0});
  expect(ends(2999, 0) == HUGE_VALF && es::signbit(ends(2999, 1)), true);
}

TEST_CASE_TEMPLATE("the sum of a large group is accurate", T, float, double) {
  // With this many groups, one table takes all the elements.
  const auto keys = es::max(es::iota<int>(many_terms + 8000) - static_cast<int>(many_terms) + 1, 0);
  const auto terms = es::fill(many_terms + 8000, tenth<T>);
  const auto count_at = [](std::int64_t k) { return k == 0 ? many_terms : 1; };
  expect_tenths(es::key(keys, terms, [](auto, auto group) { return es::sum(group); }), count_at);
  const auto sum_and_first = [](auto x, auto y) { return std::tuple{es::get<0>(x) + es::get<0>(y), es::get<1>(x)}; };
  const auto total = [&](auto, auto group) { return es::get<0>(es::fold(group, sum_and_first)); };
  expect_tenths(es::key(keys, es::zip(terms, keys), total), count_at);
}

TEST_CASE("a hundred million scattered ones add up exactly" * doctest::test_suite("large")) {
  on_each(on_the_cpu(), [](const es::Engine& engine) {
    CHECK(engine.run(es::scatter(es::fill(1, 0.F), es::fill(100'000'000, 0), 1.F, std::plus{}))[0] == 1e8F);
  });
}

TEST_CASE("a scan down a million rows is accurate" * doctest::test_suite("large")) {
  const auto totals = es::scan(es::fill({1'000'000, 16}, tenth<float>), std::plus{}, es::Axis{0});
  expect_tenths(es::drop(totals, 999'999), always(1'000'000), on_the_cpu());
}

TEST_CASE("sums over very many blocks are accurate" * doctest::test_suite("large")) {
  constexpr std::int64_t length = 300'000'000;
  const auto row = [](es::Index n) { return es::fill(n, tenth<float>); };
  const auto largest_total = [&](es::Index n) { return es::maximum(es::scan(row(n), std::plus{})); };
  const auto lengths = es::use({length, std::int64_t{3}});
  const auto count_at = [](std::int64_t k) { return k == 0 ? length : 3; };
  const std::vector engines{every_configuration()[2]};
  expect_tenths(es::vector_of(largest_total(length)), count_at, engines);
  expect_tenths(es::map(lengths, [&](es::Index n) { return es::sum(row(n)); }), count_at, engines);
  // A loop whose state is only scalars runs its fold as one sequential loop.
  const auto in_a_loop = [&](es::Index n) {
    return es::iterate(1, es::Exp<float>(tenth<float>), [&](auto term) { return es::sum(es::fill(n, term)); });
  };
  expect_tenths(es::map(lengths / 4, in_a_loop), [](std::int64_t k) { return k == 0 ? length / 4 : 0; }, engines);
}
