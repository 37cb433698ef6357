// Array operations inside element functions, mostly on rows of one length.
#include "support/configurations.hpp"

namespace {

es::Vector<es::Vector<int>> three_rows() { return es::rows(es::use(Ints{1, 2, 3, 6, 5, 4, 0, 0, 9}, {3, 3})); }

} // namespace

TEST_CASE("functions of rows fold, scan, scatter and rearrange") {
  const auto vv = three_rows();
  expect(es::map(vv, es::sum), {6, 15, 9});
  expect(es::map(vv, [](auto r) { return es::scan(r, std::plus{}); }), {{1, 3, 6}, {6, 11, 15}, {0, 0, 9}});
  expect(es::stack(es::map(vv, [](auto r) { return es::reverse(r) - es::minimum(r); })), {2, 1, 0, 0, 1, 2, 9, 0, 0},
         {3, 3});
  expect(es::map(vv, [](auto r) { return es::histogram(r % 2, 2); }), {{1, 2}, {2, 1}, {2, 1}});
  expect(es::map(vv, [](auto r) { return es::update(r, es::argmax(r), -1); }), {{1, 2, -1}, {-1, 5, 4}, {0, 0, -1}});
  expect(es::map(vv, [](auto r) { return es::sum(es::filter(r, [](auto x) { return x % 2 == 0; })); }), {2, 10, 0});
  expect(es::zip_with(vv, es::use({1, 0, 2}), [](auto r, auto k) { return es::rotate(r, k); }),
         {{3, 1, 2}, {6, 5, 4}, {0, 9, 0}});
}

TEST_CASE("size, subscripts, filter and gather act on rows") {
  const auto vv = three_rows();
  expect(vv.size(), 3);
  expect(vv[1], {6, 5, 4});
  expect(vv[2][2], 9);
  expect(es::filter(vv, [](auto r) { return r[0] < 5; }), {{1, 2, 3}, {0, 0, 9}});
  expect(es::gather(vv, es::use({2, 2})), {{0, 0, 9}, {0, 0, 9}});
  expect_error<es::BoundsError>(vv[3], "index 3 is outside an array of 3 elements");
  CHECK(es::run(vv)[1][0] == 6);
}

TEST_CASE("a function may give a tuple that holds arrays") {
  const auto [doubled, totals] =
      es::map(three_rows(), [](auto r) { return std::tuple{es::take(r, 2) * 2, es::sum(r)}; });
  expect(doubled, {{2, 4}, {12, 10}, {0, 0}});
  expect(totals, {6, 15, 9});
}

TEST_CASE("functions nest to any depth, and see the variables around them") {
  const auto points = es::rows(es::use(Ints{0, 0, 9, 9, 1, 2, 7, 9}, {4, 2}));
  const auto centers = es::rows(es::use(Ints{8, 8, 1, 1}, {2, 2}));
  expect(
      es::map(points,
              [&](auto p) { return es::argmin(es::map(centers, [&](auto c) { return es::sum((p - c) * (p - c)); })); }),
      {1, 0, 1, 0});
  const auto cube = es::generate(2, [](auto i) {
    return es::generate(2, [&](auto j) { return es::scan(es::iota(2) + 10 * i + j, std::plus{}); });
  });
  expect(cube, {{{0, 1}, {1, 3}}, {{10, 21}, {11, 23}}});
  expect(es::map(es::rows(es::iota({2, 2, 2})), [](auto m) { return es::matmul(m, m)(1, 1) + es::sum(m); }), {17, 101});
}

TEST_CASE("conditions and loops over rows") {
  const auto vv = three_rows();
  expect(es::map(vv, [](auto r) { return es::cond(r[0] > 0, r, es::fill(3, 7)); }), {{1, 2, 3}, {6, 5, 4}, {7, 7, 7}});
  expect(es::map(vv,
                 [](auto r) {
                   return es::while_loop(r, [](auto s) { return es::sum(s) < 20; }, [](auto s) { return s * 2; });
                 }),
         {{4, 8, 12}, {12, 10, 8}, {0, 0, 36}});
  const auto first_above_three = [](auto r) {
    return es::while_loop(es::Index{0}, [&](auto k) { return k < 3 && r[k] <= 3; }, [](auto k) { return k + 1; });
  };
  expect(es::map(vv, first_above_three), {3, 0, 2});
  const auto clear_until_zero = [](auto r) {
    return std::get<0>(es::while_loop(
        std::tuple{r, es::Index{0}}, [](auto s) { return std::get<1>(s) < 3 && std::get<0>(s)[std::get<1>(s)] != 0; },
        [](auto s) { return std::tuple{es::update(std::get<0>(s), std::get<1>(s), 1), std::get<1>(s) + 1}; }));
  };
  expect(es::map(vv, clear_until_zero), {{1, 1, 1}, {1, 1, 1}, {0, 0, 9}});
}

TEST_CASE("inner arrays may have different lengths") {
  expect(es::generate(5, [](es::Index n) { return es::sum(es::scan(es::iota(n), std::plus{})); }), {0, 0, 1, 4, 10});
  expect(es::map(three_rows(), [](auto r) { return es::last(es::filter(r, [](auto x) { return x < 5; })); }),
         {3, 4, 0});
}

TEST_CASE("an operator may use arrays") {
  const auto table = es::use({0, 1, 2});
  expect(es::fold(es::iota<int>(100), [&](auto a, auto b) { return es::maximum(table + a + b) - 2; }), 4950);
}

TEST_CASE("rows keep their width when there are none") {
  expect(es::stack(es::map(es::rows(es::fill({0, 3}, 0)), [](auto r) { return es::concat(r, 1 / r); })), {}, {0, 6});
  expect(es::map(es::rows(es::fill({0, 0}, 0)), es::minimum), {});
  expect(es::map(es::rows(es::fill({2, 0}, 0)), es::sum), {0, 0});
}

TEST_CASE("a row's sum is used both inside and after its next fold") {
  const auto rows = es::rows(es::use(Ints{1, 2, 3, 4, 5, 6}, {2, 3}));
  const auto twice = [](const es::Vector<int>& row) {
    const es::Exp<int> total = es::sum(row);
    return std::tuple{total + es::maximum(row * total), es::maximum(row * total) - total};
  };
  expect(es::map(rows, [&](auto row) { return std::get<0>(twice(row)); }), {24, 105});
  expect(es::map(rows, [&](auto row) { return std::get<1>(twice(row)); }), {12, 75});
}

TEST_CASE("a function over a filter's results can fold those same results") {
  const auto kept = es::filter(es::use({8, -1, 4, 2}), [](auto x) { return x > 0; });
  expect(es::map(kept, [&](auto x) { return es::sum(kept / x); }), {1, 3, 7});
}

TEST_CASE("an inner loop over an axis of extent 1 stays in its kernel") {
  const auto doubled = [](es::Index, es::Index j) { return es::iterate(3, j + 1, [](auto x) { return x * 2; }); };
  expect(es::generate({2, 1}, doubled), {8, 8});
}

TEST_CASE("the extents of uneven rows are never those of the first") {
  const auto positive = es::map(es::rows(es::use(Ints{-1, -2, 3, 4}, {2, 2})),
                                [](auto row) { return es::filter(row, [](auto x) { return x > 0; }); });
  expect(es::sum(positive[1]), 7);
  expect(es::generate(3, [](es::Index i) { return es::iota(i + 1); })[2].size(), 3);
}

TEST_CASE("an inner loop may change its shape, alike for every row") {
  const auto rows = es::rows(es::use(Ints{1, 2, 3, 4, 5, 6}, {2, 3}));
  const auto doubled = [](auto row) {
    return es::iterate(2, es::take(row, 1), [](auto s) { return es::concat(s, s + 1); });
  };
  expect(es::stack(es::map(rows, doubled)), {1, 2, 2, 3, 4, 5, 5, 6}, {2, 4});
  const auto pairwise = [](auto row) {
    return es::while_loop(
        row, [](auto s) { return s.size() > 1; },
        [](auto s) { return es::drop(s, 1) + 12 / es::take(s, s.size() - 1); })[0];
  };
  expect(es::map(rows, pairwise), {9, 9});
  expect_error<es::ArithmeticError>(es::map(es::rows(es::use(Ints{1, 2, 0, 4}, {2, 2})), pairwise), "by zero");
}

TEST_CASE("an empty map's rows may be made of several empty maps") {
  const auto row = [](auto x) { return es::map(es::iota(0), [&](auto y) { return x + y; }); };
  expect(es::stack(es::map(es::iota(0), [&](auto x) { return row(x) + row(x + 1); })), {}, {0, 0});
}
