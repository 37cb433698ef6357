// Work in order: `for_loop`, `accumulate` and `recurrence`.
#include "support/configurations.hpp"

#include <numeric>

namespace {

/// A step that is neither associative nor commutative.
constexpr auto mix_in = [](auto state, auto x) { return (state * 3 + x) % 1001; };

/// The states along the middle axis of `data`, whose shape is {before, length, after}.
Ints plain_recurrence(Ints data, std::size_t length, std::size_t after, bool from_right) {
  for (std::size_t line = 0; length > 0 && line < data.size() / length; ++line) {
    int state = 7;
    for (std::size_t k = 0; k < length; ++k) {
      int& x = data[(((line / after * length) + (from_right ? length - 1 - k : k)) * after) + (line % after)];
      x = state = mix_in(state, x);
    }
  }
  return data;
}

} // namespace

TEST_CASE("a counted loop knows its step") {
  const auto digits = [](auto number, es::Index k) { return number * 10 + k; };
  expect(es::for_loop(2, 5, es::Index{1}, digits), 1234);
  expect(es::for_loop(5, 2, es::Index{1}, digits), 1);
  expect(es::generate(4, [&](es::Index n) { return es::for_loop(1, n + 1, es::Index{0}, digits); }), {0, 1, 12, 123});
  expect(es::for_loop(-1, 2, es::iota(0), [](auto v, es::Index k) { return es::concat(v, es::vector_of(k)); }),
         {-1, 0, 1});
}

TEST_CASE("a recurrence runs along any axis, from either end") {
  const Ints data = random_ints(std::int64_t{3} * 5 * 19, 0, 99);
  const auto a = es::use(data, {3, 5, 19});
  expect(es::recurrence(a, 7, mix_in), plain_recurrence(data, 19, 1, false), {3, 5, 19});
  expect(es::recurrence(es::Array<int>(a), 7, mix_in, es::Axis{0}), plain_recurrence(data, 3, 95, false));
  expect(es::recurrence_right(a, 7, mix_in, es::Axis{1}), plain_recurrence(data, 5, 19, true));
  expect(es::recurrence_right(es::flatten(a), 7, mix_in), plain_recurrence(data, data.size(), 1, true));
  expect(es::recurrence(es::fill({2, 0}, 1), 7, mix_in), {}, {2, 0});
  expect(es::recurrence(es::fill({0, 2}, 1), 7, mix_in), {}, {0, 2});
}

TEST_CASE("the interpreter takes linear time for a long recurrence") {
  const Ints data = random_ints(200'000, 0, 99);
  const es::Engine interpreter({.target = es::Target::interpreter});
  CHECK(interpreter.run(es::recurrence(es::use(data), 7, mix_in)).to_vector() ==
        plain_recurrence(data, data.size(), 1, false));
}

TEST_CASE("each line may have a first state of its own, and a state may be a tuple") {
  const auto m = es::iota<int>({2, 3});
  expect(es::recurrence(m, es::use({10, 20, 30}), std::minus{}, es::Axis{0}), {10, 19, 28, 7, 15, 23});
  const auto shift = [](auto state, auto x) { return std::tuple{std::get<1>(state), std::get<0>(state) + x}; };
  expect(es::recurrence(m, std::tuple{es::use({10, 20}), 1}, shift),
         {{1, 10}, {10, 2}, {2, 12}, {1, 23}, {23, 5}, {5, 28}});
  expect_error<es::ShapeError>(es::recurrence(m, es::use({1, 2, 3}), mix_in),
                               "recurrence: the shapes [2] of the other axes and [3] of the first state differ");
}

TEST_CASE("a recurrence over a vector may keep arrays") {
  const auto rows = es::rows(es::iota<int>({3, 2}));
  expect(es::recurrence(rows, es::use({1, 0}), [](auto h, auto x) { return es::reverse(h) + x; }),
         {{0, 2}, {4, 3}, {7, 9}});
  expect_error<es::ShapeError>(es::recurrence(rows, es::use({1, 0}), [](auto h, auto x) { return es::concat(h, x); }),
                               "the shapes [2] and [4] differ");
}

TEST_CASE("accumulate gives the last state") {
  const Ints data = random_ints(60, 0, 99);
  const auto m = es::use(data, {3, 20});
  expect(es::accumulate(m, 7, mix_in), std::accumulate(data.begin(), data.end(), 7, mix_in));
  const Ints states = plain_recurrence(data, 20, 1, false);
  expect(es::accumulate(m, 7, mix_in, es::Axis{1}), {states[19], states[39], states[59]});
  expect(es::accumulate(m, 7, mix_in, es::Axis{1}, es::keep_axis), {states[19], states[39], states[59]}, {3, 1});
  expect(es::accumulate(es::Array<int>(es::use({1, 2})), 7, mix_in, es::Axis{0})(), 68);
  expect(es::accumulate(es::iota<int>(0), 7, mix_in), 7);
}

TEST_CASE("the state of accumulate has any type") {
  const auto v = es::use({2, 0, 2});
  const auto [counts, seen] = es::accumulate(v, std::tuple{es::fill(3, 0), es::iota<int>(0)}, [](auto state, auto x) {
    const auto [table, list] = state;
    return std::tuple{es::update(table, x, table[x] + 1), es::concat(es::vector_of(x + 1), list)};
  });
  expect(es::concat(counts, seen), {1, 0, 2, 3, 1, 3});
  const auto halve = [](auto y, auto x) { return y / 2 + x; };
  expect(es::accumulate(es::use({1.F, 2.F}), 0, halve), 2.5F);
  expect(es::accumulate(v, 0.0, halve), 2.5);
  expect(es::accumulate(v, false, [](auto found, auto x) { return found || x == 0; }), true);
}

TEST_CASE("recurrences run inside functions, on rows of any length") {
  const auto rows = es::unconcat(es::use({1, 2, 3, 4}), es::use({3, 0, 1}));
  expect(es::map(rows, [](auto row) { return es::recurrence(row, 0, mix_in); }), {{1, 5, 18}, {}, {4}});
  expect(es::map(rows, [](auto row) { return es::accumulate(row, 0, mix_in); }), {18, 0, 4});
  const auto tables = [](auto row) { return es::flatten(es::recurrence_right(es::replicate(row, 2), 0, mix_in)); };
  expect(es::map(rows, tables), {{34, 11, 3, 34, 11, 3}, {}, {4, 4}});
}

TEST_CASE("a loop's array may have a length that turns out not to change") {
  const auto other = es::use({1, 2, 3});
  expect(es::iterate(3, es::use({1, 5}),
                     [&](const es::Vector<int>& now) {
                       return std::get<0>(es::cond(es::Exp<int>(5) > 2, std::tuple{now, es::Exp<int>(4)},
                                                   std::tuple{other, es::Exp<int>(4)})) +
                              4;
                     }),
         {13, 17});
}

TEST_CASE("a recurrence over an array that has failed takes no step") {
  const auto sizes = es::use({-1, 2});
  const auto last = [](auto n) { return es::accumulate(es::materialize(es::fill(n, 1)), 0, mix_in); };
  expect_error<es::ShapeError>(last(sizes[0]), "the extent -1");
  expect(es::map(sizes, [&](auto n) { return es::cond(n < 0, 0, last(n)); }), {0, 4});
}
