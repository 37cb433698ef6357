#include "support/configurations.hpp"

TEST_CASE("scatter takes elements, rows or one scalar") {
  const auto zeros = es::fill(4, 0);
  expect(es::scatter(zeros, es::use({3, 1}), es::use({7, 8})), {0, 8, 0, 7});
  expect(es::scatter(zeros, es::use({3, 1, 3}), 2, std::plus{}), {0, 2, 0, 4});
  expect(es::scatter(es::fill({3, 2}, 1), es::use({2, 2}), es::use(Ints{2, 3, 4, 5}, {2, 2}), std::multiplies{}),
         {1, 1, 1, 1, 8, 15});
  expect(es::scatter_if(zeros, es::use({9, 0, -1}), es::use({1, 2, 3}), es::use({false, true, false})), {2, 0, 0, 0});
  expect(es::update(es::iota(3), 1, 9), {0, 9, 2});
  expect(es::update(es::fill({2, 2}, 0), 1, es::use({5, 6})), {0, 0, 5, 6});
}

TEST_CASE("a destination never changes") {
  const auto a = es::fill(2, 0);
  const auto b = es::scatter(a, es::use({0}), es::use({1}));
  const auto c = es::scatter(b, es::use({1}), es::use({2}));
  const Ints input{3, 4};
  on_each([&](const es::Engine& engine) {
    const auto [first, second, third] = engine.run(a, b, c);
    CHECK(first.to_vector() == Ints{0, 0});
    CHECK(second.to_vector() == Ints{1, 0});
    CHECK(third.to_vector() == Ints{1, 2});
    CHECK(engine.run(es::scatter(es::borrow(input), es::use({1, 0}), es::borrow(input))).to_vector() == Ints{4, 3});
    CHECK(input == Ints{3, 4});
  });
}

TEST_CASE("colliding updates all count, in small and large destinations") {
  for (const int bins : {1, 100, 300000}) {
    const Ints keys = random_ints(200000, 0, bins - 1);
    Longs counts(static_cast<std::size_t>(bins));
    for (const int key : keys) ++counts[static_cast<std::size_t>(key)];
    expect(es::histogram(es::borrow(keys, {400, 500}), bins), counts);
    expect(es::scatter(es::fill(bins, 0.F), es::borrow(keys), 1, std::plus{}), {counts.begin(), counts.end()});
    expect(es::scatter(es::fill(bins, es::Index{0}), es::borrow(keys), 0,
                       [](auto old, auto more) { return old + more + 1; }),
           counts);
  }
}

TEST_CASE("a tuple never tears") {
  constexpr int big = 1000000;
  const auto k = es::iota<int>(100000) + 1;
  const auto cell = es::fill(1, std::tuple{big, big});
  const auto two_smallest = [](auto x, auto y) {
    auto [a, b] = x;
    auto [c, d] = y;
    return std::tuple{es::min(a, c), es::min(es::max(a, c), es::min(b, d))};
  };
  expect(es::scatter(cell, k * 0, es::zip(k, es::fill(100000, big)), two_smallest), {{1, 2}});
  const auto [left, right] = es::scatter(cell, k * 0, es::zip(k, -k))[0];
  expect(left + right, 0);
}

TEST_CASE("a scan's positions feed a scatter") {
  const auto keep = es::use({1, 0, 1, 1, 0});
  expect(es::scatter_if(es::fill(3, es::Index{0}), es::exclusive_scan(keep, 0, std::plus{}), es::iota(5), keep == 1),
         {0, 2, 3});
}

TEST_CASE("a scatter by bitwise operators keeps every bit that collides") {
  const auto at = es::use({0, 0, 1});
  const auto bits = es::use({3, 6, 9});
  expect(es::scatter(es::use({0, 16}), at, bits, std::bit_or{}), {7, 25});
  expect(es::scatter(es::use({7, 12}), at, bits, std::bit_and{}), {2, 8});
}

TEST_CASE("a scatter into an array whose length has failed reports that failure") {
  const es::Index length = es::sum(es::iota(4));
  expect_error<es::CheckError>(es::scatter(es::fill(es::check(length < 3, length, "too long"), 0), es::iota(2), 1),
                               "too long");
}
