// Functions, conditions and loops inside each other, which use the variables of the scopes around them.
#include "support/configurations.hpp"

#include <numeric>

namespace {

using IntRows = std::vector<Ints>;

es::Vector<es::Vector<int>> first_row_last(const es::Vector<es::Vector<int>>& rows) {
  return es::concat(es::drop(rows, 1), es::take(rows, 1));
}

/// Each even step walks from its own position to the root of a heap, and updates the elements on the way.
Longs sifted_by_hand(std::int64_t size, bool odd_steps_too) {
  Longs a(static_cast<std::size_t>(size));
  std::iota(a.begin(), a.end(), 0);
  for (std::size_t i = 0; i < a.size(); ++i) {
    for (std::size_t j = i; j > 0 && (i % 2 == 0 || odd_steps_too); j /= 2) a[j] = a[j / 2] + (i % 2 == 0 ? 1 : 3);
  }
  return a;
}

es::Vector<std::int64_t> sifted(const es::Vector<std::int64_t>& heap, const es::Index& from, int increment) {
  const auto test = [](auto state) { return std::get<1>(state) > 0; };
  const auto step = [&](auto state) {
    const auto [a, j] = state;
    return std::tuple{es::update(a, j, a[j / 2] + increment), j / 2};
  };
  return std::get<0>(es::while_loop(std::tuple{heap, from}, test, step));
}

es::Vector<std::int64_t> sifted_by_turns(std::int64_t size, bool odd_steps_too) {
  const auto step = [&](auto state) {
    const auto [a, i] = state;
    return std::tuple{es::cond(i % 2 == 0, sifted(a, i, 1), odd_steps_too ? sifted(a, i, 3) : a), i + 1};
  };
  return std::get<0>(es::iterate(size, std::tuple{es::iota(size), es::Index{0}}, step));
}

} // namespace

TEST_CASE("a row that is taken whole is not read from an array that a cond has skipped") {
  const auto u = es::use({1, 2, 3});
  const auto flags = es::use({true, false});
  const auto rows = es::map(es::use({10, 20}), [&](auto x) { return es::materialize(u * x); });
  const es::Vector<int> row = rows[es::use({1})[0]];
  const auto doubled = es::iterate(2, row, [](auto a) { return a * 2; });
  expect(es::cond(flags[0], u, es::cond(u[0] > 0, row, u)), {1, 2, 3});
  expect(es::cond(flags[1], u, es::cond(u[0] > 0, row, u)), {20, 40, 60});
  expect(es::cond(flags[0], u, row), {1, 2, 3});
  expect(es::cond(flags[0], u, doubled), {1, 2, 3});
  expect(es::cond(flags[1], u, doubled), {80, 160, 240});
}

TEST_CASE("a cond chooses between arrays that are plain variables") {
  const auto m = es::use(Ints{1, 2, 3, 4}, {2, 2});
  const auto flags = es::use({true, false});
  const auto pick = [](auto flag, auto p, auto q) { return es::cond(flag, p, q); };
  expect(es::zip_with(flags, es::rows(m), es::rows(-m), pick), {{1, 2}, {-3, -4}});

  const auto ragged = es::use(IntRows{{1}, {2, 3, 4}});
  expect(es::zip_with(flags, ragged, es::reverse(ragged), pick), {{1}, {1}});
  const auto deep = es::use(std::vector<IntRows>{{{1}, {}}, {{2, 3}}});
  expect(es::zip_with(flags, es::reverse(deep), deep, pick), {{{2, 3}}, {{2, 3}}});

  const auto fallback = es::use({7, 8});
  const auto permuted = es::map(es::use(IntRows{{1, 0}, {0}, {2, 1, 0}}), [](auto r) { return es::gather(r, r); });
  expect(es::map(permuted, [&](auto r) { return es::cond(r.size() < 2, fallback, r); }), {{0, 1}, {7, 8}, {0, 1, 2}});

  const auto swapped = [&](auto row) {
    const auto step = [](auto state) {
      const auto [a, b, swaps] = state;
      return std::tuple{es::cond(swaps, b, a), es::cond(swaps, a, b), !swaps};
    };
    return std::get<0>(es::iterate(2, std::tuple{row, fallback, es::Exp<bool>(true)}, step));
  };
  expect(es::map(ragged, swapped), {{7, 8}, {7, 8}});
}

TEST_CASE("a function may use the nested array that it is mapped over") {
  auto n = es::use(IntRows{{1, 2}, {3}});
  expect(es::concat(es::map(n, [&](auto) { return n; })), {{1, 2}, {3}, {1, 2}, {3}});
  auto doubled = es::map(n, [](auto row) { return row * 2; });
  expect(es::map(n, [&](auto) { return doubled; }), {{{2, 4}, {6}}, {{2, 4}, {6}}});
  expect(es::concat(es::map(n, [&](auto row) { return es::map(row, [&](auto) { return n; }); })),
         {{{1, 2}, {3}}, {{1, 2}, {3}}, {{1, 2}, {3}}});
  const auto all_if_short = [&](auto row) {
    return es::cond(row.size() < 2, es::concat(es::check(row.size() < 2, n, "long")), row);
  };
  expect(es::map(n, all_if_short), {{1, 2}, {1, 2, 3}});
}

TEST_CASE("loops over scalars may hold loops over arrays at any depth") {
  const auto b = es::iota(3) + 1;
  const auto inner = [&](const es::Index& z) { return es::sum(es::iterate(2, b + z, [](auto v) { return v * 2; })); };
  const auto twice = [](const auto& f) { return [f](const es::Index& x) { return es::iterate(2, x, f); }; };
  const auto by_hand = [](int calls) {
    Longs values{1, 2, 3};
    for (std::int64_t& z : values) {
      for (int call = 0; call < calls; ++call) z = 4 * ((1 + z) + (2 + z) + (3 + z));
    }
    return values;
  };
  expect(es::map(b, twice(twice(inner))), by_hand(4));
  expect(es::map(b, twice(twice(twice(inner)))), by_hand(8));
}

TEST_CASE("a scan inside two loops over scalars takes linear work") {
  const auto rows = es::use(std::vector<Longs>{Longs(100, 1), {1}});
  const auto f = [](auto v) {
    const auto step = [&](auto k) { return es::sum(es::scan(v * k, std::plus{})); };
    return es::iterate(2, es::Index{1}, [&](auto j) { return es::iterate(2, j, step); });
  };
  expect(es::map(rows, f), {std::int64_t{5050} * 5050 * 5050 * 5050, 1});
  // If each element of the scan walked the whole row, this would take 2^42 steps.
  const auto long_row =
      es::unconcat(es::concat(es::fill(1 << 20, std::int64_t{0}), es::use(Longs{1})), es::use({(1 << 20) + 1}));
  CHECK(es::run(es::map(long_row, f))[0] == 1);
}

TEST_CASE("chains that each read a nested array twice compile in linear time") {
  es::Vector<es::Vector<int>> rotated = es::use(IntRows{{1, 2, 3}, {}, {4, 5}});
  es::Vector<es::Vector<int>> joined = rotated;
  for (int k = 0; k < 31; ++k) rotated = first_row_last(rotated);
  CHECK(tested_engine({}).run(rotated).to_vector() == IntRows{{}, {4, 5}, {1, 2, 3}});

  IntRows wanted{{1, 2, 3}, {}, {4, 5}};
  for (int k = 0; k < 20; ++k) {
    joined = es::zip_with(joined, es::rotate(joined, 1), [](auto a, auto b) { return es::take(es::concat(b, a), 4); });
    IntRows next{wanted[2], wanted[0], wanted[1]};
    for (std::size_t row = 0; row < next.size(); ++row) {
      next[row].insert(next[row].end(), wanted[row].begin(), wanted[row].end());
      next[row].resize(std::min<std::size_t>(next[row].size(), 4));
    }
    wanted = next;
  }
  CHECK(es::run(joined).to_vector() == wanted);
}

TEST_CASE("a cond around a loop of updates makes no copy") {
  for (const bool odd_steps_too : {false, true}) {
    expect(sifted_by_turns(300, odd_steps_too), sifted_by_hand(300, odd_steps_too));
    const es::Engine engine;
    CHECK(engine.run(sifted_by_turns(5000, odd_steps_too)).to_vector() == sifted_by_hand(5000, odd_steps_too));
    CHECK(engine.stats().launches <= 2);
  }
}

TEST_CASE("a loop on one side of a cond still gives its result to other uses") {
  const auto a = es::iota(4);
  for (const bool flag : {false, true}) {
    const auto changed = sifted(a, 3, 10);
    const auto chosen = es::cond(es::use({flag})[0], changed, a);
    expect(es::concat(chosen, changed), {0, flag ? 10 : 1, 2, flag ? 11 : 3, 0, 10, 2, 11});
  }
}

TEST_CASE("an element whose loop has ended does not shift the filtered rows of the others") {
  const auto u = es::use({40});
  const auto none = es::use(Ints{});
  const auto rows = es::use(IntRows{{}});
  const auto each = [&](const es::Exp<int>& steps) {
    const auto step = [&](const es::Vector<int>& state) {
      const auto test = [&](auto now) { return std::get<1>(now) < 3 && es::any(state > 100 / steps); };
      const auto next = [&](auto now) { return std::tuple{rows, std::get<1>(now) + 1}; };
      const auto last = std::get<0>(es::while_loop(std::tuple{rows, es::Exp<int>(0)}, test, next));
      const auto one = es::fold(es::concat(last), es::cast<int>(last.size()), std::plus{});
      return es::filter(u, [&](auto) { return one != 0 && 100 / steps / one > 0; });
    };
    return es::iterate(steps, none, step);
  };
  expect(es::map(es::use({1, 3}), each), {{40}, {40}});
}

TEST_CASE("a loop whose test sorts its state may have a hoisted loop in its step") {
  const auto v = es::use({0, 1});
  const auto rows = es::use(IntRows{{2, 1}, {1}, {}});
  const auto test = [](auto state) {
    return std::get<1>(state) < 3 && es::fold(es::sort(std::get<0>(state)), 1, std::plus{}) > 0;
  };
  const auto step = [&](auto state) { return std::tuple{es::map(es::sort(rows), es::sum), std::get<1>(state) + 1}; };
  expect(std::get<0>(es::while_loop(std::tuple{es::gather_or(v, v, 9), es::Exp<int>(0)}, test, step)), {0, 1, 3});
}
