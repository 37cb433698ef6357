// Conditions, loops and checks.
#include "support/configurations.hpp"

#include <algorithm>

namespace {

/// Never ends for 0.
es::Index collatz_steps(const es::Index& start) {
  const auto step = [](auto state) {
    auto [n, steps] = state;
    return std::tuple{es::cond(n % 2 == 0, n / 2, 3 * n + 1), steps + 1};
  };
  return std::get<1>(
      es::while_loop(std::tuple{start, es::Index{0}}, [](auto state) { return std::get<0>(state) != 1; }, step));
}

es::Vector<int> bubble_sort(const es::Vector<int>& values) {
  const auto pass = [](const es::Vector<int>& before) {
    return std::get<0>(es::iterate(before.size() - 1, std::tuple{before, es::Index{0}}, [](auto state) {
      auto [v, k] = state;
      return std::tuple{es::cond(v[k] > v[k + 1], es::update(es::update(v, k, v[k + 1]), k + 1, v[k]), v), k + 1};
    }));
  };
  return es::iterate(values.size(), values, pass);
}

} // namespace

TEST_CASE("cond chooses scalars, elements, arrays and tuples") {
  const auto v = es::use({1, -2, 3});
  expect(es::cond(v > 0, v, 0), {1, 0, 3});
  expect(es::cond(es::sum(v) > 0, es::take(v, 1), v), {1});
  expect(es::cond(es::sum(v) > 9, v, 4), {4, 4, 4});
  const auto [array, scalar] = es::cond(v[1] > 0, std::tuple{v, 1}, std::tuple{-v, v[2]});
  expect(array + scalar, {2, 5, 0});
}

TEST_CASE("the side that is not chosen never fails") {
  const auto v = es::use({4, 0, 5});
  const auto never = es::sum(v) < 0;
  expect(es::map(v, [](auto x) { return es::cond(x != 0, 20 / x, -1); }), {5, -1, 4});
  expect(es::map(v, [](auto x) { return x == 0 || 20 / x > 4; }), {true, true, false});
  expect(es::cond(never, 20 / v, v), {4, 0, 5});
  expect(es::cond(never, 20 / v, 1), {1, 1, 1});
  expect(never && 20 / v > 1, {false, false, false});
  expect(es::cond(never, v + es::use({1}), v), {4, 0, 5});
  expect(es::cond(never, es::sum(es::iota<int>(-1)) + es::minimum(es::take(v, 0)), 3), 3);
  expect(es::map(v, [&](auto x) { return es::cond(x > 9, es::sum(es::gather(v, v)), x); }), {4, 0, 5});
  expect(es::map(v, [&](auto x) { return es::cond(x != 0, es::sum(v / x), 0); }), {2, 0, 1});
  expect(es::cond(never, es::fold(v, [](auto a, auto b) { return a + b + 0 / b; }), 3), 3);
  expect_error<es::BoundsError>(es::map(v, [&](auto x) { return es::cond(x > 4, es::sum(es::gather(v, v)), x); }),
                                "index 4");
  expect_error<es::ArithmeticError>(
      es::cond(!never, es::fold(v, [](auto a, auto b) { return a + b + 0 / (a * b); }), 3), "by zero");
}

TEST_CASE("a loop runs only under its guard") {
  expect(es::generate(7, [](es::Index n) { return es::cond(n > 0, collatz_steps(n), -1); }), {-1, 0, 1, 7, 2, 5, 8});
  expect(es::generate(4,
                      [](es::Index n) {
                        const auto steps = collatz_steps(n);
                        return es::cond(n > 2, steps, 0) + es::cond(n == 2, steps * 100, 0);
                      }),
         {0, 0, 100, 7});
  const auto zero = es::sum(es::iota(1));
  expect(es::cond(zero > 0, collatz_steps(zero), 5), 5);
  expect(es::map(es::filter(es::iota(4), [](auto n) { return n > 0; }), collatz_steps), {0, 1, 7});
  expect_error<es::BoundsError>(es::map(es::gather(es::iota(3) * 0, es::use({5})), collatz_steps), "index 5");
}

TEST_CASE("loops carry scalars and arrays, whose extents may change") {
  expect(es::iterate(10, es::Exp<float>(1), [](auto x) { return x * 2; }), 1024);
  expect(es::iterate(-1, es::iota(2), [](auto v) { return v + 1; }), {0, 1});
  expect(es::iterate(3, es::iota(1), [](auto v) { return es::concat(v, v + v.size()); }), {0, 1, 2, 3, 4, 5, 6, 7});
  const auto [a, b] = es::iterate(3, std::tuple{es::use({1}), es::use({2, 3})},
                                  [](auto state) { return std::tuple{std::get<1>(state), std::get<0>(state) * 2}; });
  expect(es::concat(a, b), {4, 6, 4});
  const auto sieve = [](auto state) {
    auto [primes, rest] = state;
    const auto prime = rest[0];
    return std::tuple{es::concat(primes, es::take(rest, 1)), es::filter(rest, [&](auto n) { return n % prime != 0; })};
  };
  expect(
      std::get<0>(es::while_loop(
          std::tuple{es::iota(0), es::iota(18) + 2}, [](auto state) { return std::get<1>(state).size() > 0; }, sieve)),
      {2, 3, 5, 7, 11, 13, 17, 19});
}

TEST_CASE("a step does not run after the test has failed") {
  expect(es::while_loop(
             es::use({9, 8}), [](auto v) { return es::all(v > 0); }, [](auto v) { return v - 1 + 0 / v; }),
         {1, 0});
}

TEST_CASE("a loop of single reads and updates is one kernel") {
  Ints values = random_ints(60, 0, 99);
  const auto sorted = bubble_sort(es::use(values));
  std::ranges::sort(values);
  expect(sorted, values);
  CHECK(es::explain(sorted).kernels() == 1);
  const es::Engine engine;
  engine.run(sorted);
  CHECK(engine.stats().launches == 1);
}

TEST_CASE("a scatter into loop state does not copy it" * doctest::skip(tests_ranks())) {
  constexpr std::int64_t size = 1 << 20;
  const auto step = [](const es::Vector<std::int64_t>& v) {
    const auto moved = es::scatter(v, es::iota(3) + 1, es::gather(v, es::iota(3)) + 1);
    return es::cond(v[0] == 0, es::update(moved, 9, es::sum(es::take(v, 4))), moved);
  };
  on_each(compiled_configurations(), [&](const es::Engine& shared) {
    const es::Engine engine(shared.options());
    CHECK(engine.run(es::iterate(50, es::fill(size, es::Index{0}), step))[9] == 6);
    CHECK(engine.stats().peak_bytes < 12 * size);
  });
}

TEST_CASE("check gives its value, or raises with the details") {
  const auto depth = es::use({0, 1, 3});
  const auto checked = [&](int limit) {
    return es::imap(
        depth, [&](auto i, auto d) { return es::check(d <= limit, d, "bad depth {} at {}, {:.1f}", d, i, 0.25F); });
  };
  expect(checked(3), {0, 1, 3});
  expect_error<es::CheckError>(checked(2), "check: bad depth 3 at 2, 0.2");
  expect_error<es::CheckError>(es::sum(es::check(es::all(depth < 2), depth, "too deep")), "too deep");
  expect_error<es::CheckError>(
      es::iterate(9, es::Index{0}, [](auto k) { return es::check(k < 5, k + 1, "stopped at {}", k); }), "stopped at 5");
  CHECK_THROWS_AS(es::check(true, 1, "{} and {}", 2), es::FormatError);
}

TEST_CASE("a loop that does not depend on the element runs only if something reaches it") {
  for (const int start : {0, 3}) {
    const es::Exp<int> k = es::use({start})[0];
    const auto v = es::use({1, 5});
    // From 0 it never ends, and from 3 it gives 192.
    const auto grown = es::while_loop(k, [](auto s) { return s < 100; }, [](auto s) { return s * 2; });
    const int more = start == 0 ? 0 : 192;
    expect(es::map(v, [&](auto x) { return es::cond(x < k, x + grown, x); }), {1 + more, 5});
    expect(es::iterate(k, v, [&](auto s) { return s + grown; }), {1 + (3 * more), 5 + (3 * more)});
    expect(es::sum(es::map(es::take(v, k), [&](auto x) { return x + grown; })), start == 0 ? 0 : 390);
    expect(es::iterate(k, v, [&](auto s) { return s + es::sum(v / grown); }), {1, 5});
    const auto inner = [&](auto x) {
      return es::sum(es::map(v, [&](auto y) { return es::cond(x + y < k, grown, 0); }));
    };
    expect(es::map(v, inner), {more, 0});
  }
}

TEST_CASE("a costly side that few elements choose gives them its value, and a failure its details") {
  const Ints table = random_ints(1000, 1, 99);
  const Ints places = random_ints(3000, 0, 999, 2);
  const auto v = es::use(table);
  for (const int rarity : {1, 16, 400}) {
    const auto choose = [&](const es::Exp<int>& k) {
      const es::Exp<int> found = v[v[k]];
      const auto [a, b] = es::cond(k % rarity == 0, std::tuple{found, found + v[k]}, std::tuple{k, k});
      return es::cond(k % rarity == 0, v[a] + b, -b);
    };
    Ints wanted;
    for (const int k : places)
      wanted.push_back(k % rarity == 0 ? table[table[table[k]]] + table[table[k]] + table[k] : -k);
    expect(es::map(es::use(places), choose), wanted);
  }
  const auto checked = [&](const es::Exp<int>& k) {
    return es::check(k != 1, es::cond(k > 5, v[v[k]], 0), "found {}", v[v[k]]);
  };
  expect_error<es::CheckError>(es::map(es::use({0, 1, 2}), checked), "found " + std::to_string(table[table[1]]));
}

TEST_CASE("a scalar on either side of a cond of arrays fills the other's shape") {
  const auto v = es::use({1, 2});
  expect(es::cond(v[0] == 1, 7, v), {7, 7});
  expect(es::cond(v[0] == 2, 7, v), {1, 2});
}

TEST_CASE("a step of single updates reads what it has just written") {
  using State = std::tuple<es::Vector<int>, es::Index>;
  const auto step = [](const State& state) {
    const auto [table, k] = state;
    const es::Vector<int> once = es::update(table, k + 1, table[k] + table[k + 1]);
    return State{es::update(once, k, once[k + 1] * 10 + once[0]), k + 1};
  };
  const auto run = [&](const es::Vector<int>& start) { return std::get<0>(es::iterate(2, State{start, 0}, step)); };
  expect(run(es::use({1, 2, 3})), {31, 91, 6});
  expect(es::concat(es::map(es::rows(es::reshape(es::use({1, 2, 3, 0, 1, 1}), {2, 3})), run)), {31, 91, 6, 10, 30, 2});
}

TEST_CASE("loops of single updates nest inside a function") {
  using State = std::tuple<es::Vector<int>, es::Index>;
  const auto add_to_next = [](const State& state) {
    const auto [row, k] = state;
    return State{es::update(row, k + 1, row[k] + row[k + 1]), k + 1};
  };
  const auto summed = [&](const es::Vector<int>& row) {
    return std::get<0>(es::iterate(2, State{row, 0}, add_to_next));
  };
  const auto twice = [&](const es::Vector<int>& row) { return es::iterate(2, row, summed); };
  expect(es::concat(es::map(es::rows(es::reshape(es::use({1, 2, 3, 1, 0, 0}), {2, 3})), twice)), {1, 4, 10, 1, 2, 3});
}
