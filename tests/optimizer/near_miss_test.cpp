// Programs that look like those that the compiler has a shortcut for, but for which it would be wrong.
#include "support/configurations.hpp"

#include <cmath>
#include <numeric>

namespace {

template <class T, class Element> std::vector<T> tabulated(std::int64_t count, Element element) {
  std::vector<T> values;
  for (std::int64_t k = 0; k < count; ++k) values.push_back(static_cast<T>(element(k)));
  return values;
}

} // namespace

TEST_CASE("adding zero is no identity for a negative zero") {
  const auto zeros = es::use(std::vector<double>(20, -0.0));
  expect(es::map(zeros, [](auto x) { return es::bit_cast<std::int64_t>(x + 0.0); }), Longs(20, 0));
  expect(es::map(zeros, [](auto x) { return es::bit_cast<std::int64_t>(0.0 + x); }), Longs(20, 0));
}

TEST_CASE("what is made from an index or an unsigned number may be negative") {
  const auto minus_one = es::use(Longs(4, -1));
  const auto is_negative = [](const auto& x) { return es::cast<int>(x < 0); };
  expect(es::imap(minus_one, [&](es::Index i, auto x) { return is_negative(es::min(i, x)); }), {1, 1, 1, 1});
  expect(es::imap(minus_one, [&](es::Index i, auto x) { return is_negative(i / x); }), {0, 1, 1, 1});
  const auto large = es::use(std::vector<std::uint32_t>{1, 0x80000000});
  expect(es::map(large, [&](auto x) { return is_negative(es::cast<int>(x)); }), {0, 1});
  expect(es::map(large, [&](auto x) { return es::max(es::cast<int>(x), 0); }), {1, 0});
}

TEST_CASE("a mask or a remainder that reaches one past a table is checked") {
  const auto read_at = [](std::int64_t number, const auto& place) {
    return es::map(es::use(Longs{0, number}), [&](const es::Index& x) { return es::iota(8)[place(x)]; });
  };
  // This comes first, since a number is compiled in only until a program of the same form has another.
  expect_error<es::BoundsError>(read_at(15, [](auto x) { return x & 8; }), "index 8 is outside");
  expect(read_at(15, [](auto x) { return x & 7; }), {0, 7});
  expect(read_at(15, [](auto x) { return x % 8; }), {0, 7});
  expect_error<es::BoundsError>(read_at(-3, [](auto x) { return x % 8; }), "index -3 is outside");
}

TEST_CASE("each comparison with an edge holds up to that edge, and no further") {
  const auto check = [](auto holds) {
    const Ints values = random_ints(std::int64_t{9} * 150, 1, 99);
    const auto at = [&](std::int64_t k) { return values[static_cast<std::size_t>(k)]; };
    const es::Matrix<int> grid = es::use(values, {9, 150});
    expect(
        es::generate({9, 149}, [&](const es::Index& i,
                                   const es::Index& j) { return es::cond(holds(i) || holds(j), 0, grid(i, j + 1)); }),
        tabulated<int>(std::int64_t{9} * 149,
                       [&](std::int64_t k) { return holds(k / 149) || holds(k % 149) ? 0 : at(k + (k / 149) + 1); }));
  };
  check([](auto k) { return k <= 2; });
  check([](auto k) { return !(2 < k); });
  check([](auto k) { return k < 2; });
  check([](auto k) { return k == 2; });
}

TEST_CASE("a read at a multiple of the index keeps both of its edges") {
  const Ints values = random_ints(std::int64_t{7} * 301, 1, 99);
  const es::Matrix<int> grid = es::use(values, {7, 301});
  const auto element = [&](const es::Index& i, const es::Index& j) {
    return es::cond(2 * j - 3 >= 0 && 2 * j - 3 < grid.extent(1), grid(i, 2 * j - 3), -1);
  };
  expect(es::generate({7, 160}, element), tabulated<int>(std::int64_t{7} * 160, [&](std::int64_t k) {
           const std::int64_t column = (2 * (k % 160)) - 3;
           return column >= 0 && column < 301 ? values[static_cast<std::size_t>((k / 160 * 301) + column)] : -1;
         }));
}

TEST_CASE("a floating fold has the same bits wherever its rows end or meet an edge" * doctest::skip(tests_ranks())) {
  const std::vector<float> values =
      tabulated<float>(std::int64_t{37} * 203, [](std::int64_t k) { return std::sin(k * k); });
  const es::Matrix<float> grid = es::use(values, {37, 203});
  const auto sum_not_seen_to_commute = [](auto a, auto b) { return a - -b; };
  const auto neighbors = es::stencil(grid, es::boundary::clamp, [](auto at) { return at(0, -1) + at(1, 1); });
  on_each({every_configuration()[1], every_configuration()[4]}, [&](const es::Engine& engine) {
    for (const es::Matrix<float>& fused : {es::Matrix<float>(es::drop(grid, 2, es::Axis{1})), neighbors}) {
      const es::Matrix<float> stored = es::use(engine.run(fused));
      CHECK(engine.run(es::sum(fused)) == engine.run(es::sum(stored)));
      CHECK(engine.run(es::fold(fused, 0.F, sum_not_seen_to_commute)) ==
            engine.run(es::fold(stored, 0.F, sum_not_seen_to_commute)));
    }
  });
}

TEST_CASE("a loop whose counter starts above zero takes only the steps that are left") {
  const auto step = [](const auto& state) {
    return std::tuple{es::stencil(std::get<0>(state), es::boundary::clamp, [](auto at) { return at(0, 1) + 1; }),
                      std::get<1>(state) + 1};
  };
  const auto from = [&](std::int64_t first) {
    const std::tuple start{es::Matrix<int>(es::fill({3, 4}, 0)), es::Index{first}};
    return es::while_loop(start, [](const auto& state) { return std::get<1>(state) < 5; }, step);
  };
  for (const int first : {-4, 2, 5, 7}) expect(std::get<0>(from(first)), Ints(12, std::max(5 - first, 0)));

  Longs steps;
  const auto listen = [&](const es::Progress& progress) {
    steps.push_back(progress.steps);
    return true;
  };
  es::Engine({.progress = listen}).run(std::get<0>(from(2)));
  CHECK(steps == Longs{1, 2, 3});
}

TEST_CASE("two filters of one length keep their own elements") {
  const auto numbers = es::use(Ints{1, 2, 3, 4, 6, 5});
  const auto odd = es::filter(numbers, [](auto x) { return x % 2 == 1; });
  const auto even = es::filter(numbers, [](auto x) { return x % 2 == 0; });
  expect(es::sum(odd * even), 2 + 12 + 30);
  expect(odd * 10 + even, {12, 34, 56});
}

TEST_CASE("a map of a filter that is materialized stays in memory") {
  const auto doubled = es::filter(es::use(Ints{1, 2, 3, 4}), [](auto x) { return x > 2; }) * 2;
  CHECK(es::explain(es::sum(doubled)).temporaries() == 0);
  CHECK(es::explain(es::sum(es::materialize(doubled))).temporaries() > 0);
  expect(es::sum(es::materialize(doubled)), 14);
}

TEST_CASE("integers divide exactly on both sides of each power of two") {
  for (int power = 48; power <= 55; ++power) {
    const std::int64_t edge = std::int64_t{1} << power;
    for (const Longs& near : {Longs{edge - 1, 1 - edge, edge - 7}, Longs{edge + 1, -1 - edge, edge + 7}}) {
      const auto dividend = [&](std::int64_t k) { return near[static_cast<std::size_t>(k % 3)]; };
      const auto divisor = [](std::int64_t k) { return (k % 7) + 1; };
      expect(es::use(tabulated<std::int64_t>(42, dividend)) / es::use(tabulated<std::int64_t>(42, divisor)),
             tabulated<std::int64_t>(42, [&](std::int64_t k) { return dividend(k) / divisor(k); }));
    }
  }
}

TEST_CASE("a specialized stencil on short rows counts each point once in a sum beside it") {
  constexpr std::int64_t rows = 2003;
  const auto point = [](std::int64_t k) { return k * 7 % 31; };
  const Ints wanted = tabulated<int>(
      rows * 3, [&](std::int64_t k) { return point(k < 3 ? k : k - 3) + point(k % 3 == 2 ? k : k + 1); });
  const auto mixed = es::stencil(es::use(tabulated<int>(rows * 3, point), {rows, 3}), es::boundary::clamp,
                                 [](auto at) { return at(-1, 0) + at(0, 1); });
  const es::Engine engine({.specialize_after = 0});
  for (int call = 0; call < 2; ++call) {
    const auto [points, total] = engine.run(mixed, es::sum(mixed));
    CHECK(points.to_vector() == wanted);
    CHECK(total == std::accumulate(wanted.begin(), wanted.end(), 0));
    engine.wait_idle();
  }
  CHECK(engine.stats().specializations > 0);
}

TEST_CASE("a float that no integer holds saturates before it is used as an index") {
  const std::array<float, 8> positions{2.9F, NAN, INFINITY, -INFINITY, 4294967296.F, -4294967296.F, -0.9F, -1.F};
  const Ints found{30, 10, -1, -1, -1, -1, 10, -1};
  const auto indices =
      es::cast<int>(es::use(tabulated<float>(72, [&](std::int64_t k) { return positions.at(k % 8); })));
  expect(es::gather_or(es::use({10, 20, 30}), indices, -1),
         tabulated<int>(72, [&](std::int64_t k) { return found.at(k % 8); }));
  expect_error<es::BoundsError>(es::histogram(es::max(indices, 0), 3), "index 2147483647 is outside");
}
