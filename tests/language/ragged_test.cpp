// Nested arrays whose rows have different lengths: how they are made, taken apart and rearranged.
#include "support/rows.hpp"

#include <complex>

namespace {

es::Vector<es::Vector<int>> four_rows() { return es::use(Rows{{1, 2, 3}, {4, 5}, {}, {6}}); }

} // namespace

TEST_CASE("rows have lengths, offsets and sums") {
  const auto vv = four_rows();
  expect(vv, {{1, 2, 3}, {4, 5}, {}, {6}});
  expect(es::lengths(vv), {3, 2, 0, 1});
  expect(es::offsets(vv), {0, 3, 5, 5, 6});
  expect(es::concat(vv), {1, 2, 3, 4, 5, 6});
  expect(es::map(vv, es::sum), {6, 9, 0, 6});
  expect(vv[1], {4, 5});
  expect(es::last(vv)[0], 6);
  expect_error<es::BoundsError>(vv[4].size(), "index 4 is outside an array of 4 elements");
  expect_error<es::BoundsError>(vv[1][2], "index 2 is outside an array of 2 elements");
  expect_error<es::ShapeError>(es::map(vv, es::maximum), "ragged_test.cpp:");
}

TEST_CASE("a vector is cut by lengths or by offsets") {
  const auto v = es::iota<int>(6) + 1;
  expect(es::unconcat(v, es::use({3, 2, 0, 1})), {{1, 2, 3}, {4, 5}, {}, {6}});
  expect(es::from_offsets(v, es::use({0, 3, 5, 5, 6})), {{1, 2, 3}, {4, 5}, {}, {6}});
  const auto sliced = es::from_offsets(v, es::use(Longs{1, 1, 4}));
  expect(sliced, {{}, {2, 3, 4}});
  expect(es::offsets(sliced), {0, 0, 3});
  expect(es::map(sliced, es::sum), {0, 9});
  expect(es::from_offsets(v, es::use({0})), {});
  expect(es::unconcat(es::take(v, 0), es::use(Ints{})), {});
  expect(es::unconcat(four_rows(), es::use({1, 3})), {{{1, 2, 3}}, {{4, 5}, {}, {6}}});
}

TEST_CASE("bad offsets and lengths name their row") {
  const auto v = es::iota<int>(6);
  const auto falling = es::from_offsets(v, es::use({0, 4, 3, 6}));
  const std::string message = "from_offsets: row 1 runs from offset 4 to 3, which is not a range within the 6 values";
  expect_error<es::ShapeError>(falling, message);
  expect_error<es::ShapeError>(es::map(falling, es::sum), message);
  expect_error<es::ShapeError>(es::concat(falling), message);
  expect_error<es::ShapeError>(es::lengths(falling), message);
  expect(es::cond(v[0] > 0, es::sum(es::map(falling, es::sum)), 7), 7);
  expect_error<es::ShapeError>(es::cond(v[0] == 0, es::sum(es::map(falling, es::sum)), 7), message);
  expect_error<es::ShapeError>(es::map(es::from_offsets(v, es::use({0, 2, 1000000000})), es::sum),
                               "row 1 runs from offset 2 to 1000000000");
  expect_error<es::ShapeError>(es::from_offsets(v, es::use({-1, 6})), "row 0 runs from offset -1 to 6");
  expect_error<es::ShapeError>(es::from_offsets(v, es::use(Ints{})), "there are no offsets");
  expect_error<es::ShapeError>(es::unconcat(v, es::use({2, -1, 5})), "unconcat: row 1 of 3 has the length -1");
  expect_error<es::ShapeError>(es::map(es::unconcat(v, es::use({2, 5, 0})), es::sum),
                               "row 1 of 3 has the length 5, but 4 of the 6");
  expect_error<es::ShapeError>(es::concat(es::unconcat(v, es::use({2, 3}))),
                               "row 1 of 2 has the length 3, but 4 of the 6");
  expect_error<es::ShapeError>(es::unconcat(v, es::use(Ints{})), "no rows for the 6 values");
}

TEST_CASE("stack needs rows of one shape") {
  expect(es::stack(es::use(Rows{{1, 2}, {3, 4}})), {1, 2, 3, 4}, {2, 2});
  expect(es::stack(es::map(es::use(Rows{{1, 2, 3}, {4, 5}}), [](auto r) { return es::take(r, 2) * 2; })), {2, 4, 8, 10},
         {2, 2});
  expect_error<es::ShapeError>(es::stack(four_rows()), "stack: row 1 has the shape [2], but the first has [3]");
}

TEST_CASE("rows are rearranged whole") {
  const auto vv = four_rows();
  expect(es::reverse(vv), {{6}, {}, {4, 5}, {1, 2, 3}});
  expect(es::rotate(vv, 1), {{6}, {1, 2, 3}, {4, 5}, {}});
  expect(es::slice(vv, 1, 3), {{4, 5}, {}});
  expect(es::concat(es::drop(vv, 3), es::rows(es::iota<int>({2, 2}))), {{6}, {0, 1}, {2, 3}});
  expect(es::gather(vv, es::use({3, 0, 3})), {{6}, {1, 2, 3}, {6}});
  expect_error<es::BoundsError>(es::gather(vv, es::use({3, 4})), "index 4 is outside");
  expect(es::gather_or(vv, es::use({1, 9}), es::use({7, 7, 7})), {{4, 5}, {7, 7, 7}});
  expect(es::filter(vv, [](auto r) { return r.size() != 2; }), {{1, 2, 3}, {}, {6}});
  expect(es::replicate(es::take(vv, 2), 2), {{1, 2, 3}, {4, 5}, {1, 2, 3}, {4, 5}}, {2, 2});
  expect(es::cond(vv[0][0] == 1, es::drop(vv, 2), vv), {{}, {6}});
  expect(es::materialize(es::map(vv, [](auto r) { return r + 1; })), {{2, 3, 4}, {5, 6}, {}, {7}});
}

TEST_CASE("rows are scattered") {
  const auto vv = four_rows();
  expect(es::update(vv, 2, es::use({8, 9})), {{1, 2, 3}, {4, 5}, {8, 9}, {6}});
  expect(es::scatter(vv, es::use({3, 0}), es::use(Rows{{7, 7}, {}})), {{}, {4, 5}, {}, {7, 7}});
  expect(es::scatter(vv, es::use({1, 3, 1}), es::use(Rows{{10, 20}, {30}, {1, 1}}), std::plus{}),
         {{1, 2, 3}, {15, 26}, {}, {36}});
  expect(es::scatter_if(vv, es::use({0, 9}), 0, es::use({true, false})), {{0, 0, 0}, {4, 5}, {}, {6}});
  expect_error<es::ShapeError>(es::scatter(vv, es::use({0}), es::use(Rows{{1}}), std::plus{}),
                               "the shapes [3] and [1] differ");
  expect_error<es::BoundsError>(es::update(vv, 4, vv[0]), "index 4 is outside");
}

TEST_CASE("a matrix is filtered row by row") {
  const auto m = es::iota<int>({3, 3});
  const auto is_small = [](auto x) { return x < 4; };
  expect(es::filter(m, is_small), {{0, 1, 2}, {3}, {}});
  expect(std::get<1>(es::partition(m, is_small)), {{}, {4, 5}, {6, 7, 8}});
  expect(es::where(m % 2 == 0), {{0, 2}, {1}, {0, 2}});
}

TEST_CASE("expand and sparse_to_dense") {
  expect(es::expand(
             es::use({2, 0, 3}), [](auto x) { return x; }, [](auto x, auto k) { return 10 * x + k; }),
         {20, 21, 30, 31, 32});
  expect_error<es::ShapeError>(
      es::expand(es::use({2, -1}), [](auto x) { return x; }, std::plus{}), "expand: the extent -1");
  expect(es::sparse_to_dense(8, 0, es::use({1, 2, 6}), es::use({5, 4, 7})), {0, 5, 4, 0, 0, 0, 7, 0});
  expect_error<es::BoundsError>(es::sparse_to_dense(2, 0, es::use({2}), 1), "sparse_to_dense: index 2");
}

TEST_CASE("rows nest to any depth, and may be matrices") {
  const std::vector<Rows> deep{{{1}, {}, {2, 3}}, {}, {{4, 5, 6}}};
  const auto vvv = es::use(deep);
  expect(vvv, deep);
  expect(es::concat(vvv), {{1}, {}, {2, 3}, {4, 5, 6}});
  expect(es::map(vvv, [](auto vv) { return es::concat(vv); }), {{1, 2, 3}, {}, {4, 5, 6}});
  expect(es::map(vvv, [](auto vv) { return es::map(vv, es::sum); }), {{1, 0, 5}, {}, {15}});
  expect(es::imap(vvv,
                  [](auto i, auto vv) {
                    return es::map(es::reverse(vv),
                                   [&](auto r) { return es::scan(r, std::plus{}) + es::cast<int>(i); });
                  }),
         {{{2, 5}, {}, {1}}, {}, {{6, 11, 17}}});
  expect(vvv[0][2], {2, 3});
  const auto matrices = es::generate(3, [](es::Index i) { return es::iota<int>({i, 3 - i}); });
  expect(es::map(matrices, [](auto m) { return es::sum(m, es::Axis{0}); }), {{0, 0, 0}, {0, 1}, {1}});
  expect(es::map(matrices, [](auto m) { return es::scan(m + 1, std::plus{}, es::Axis{0}); }), {{}, {1, 2}, {1, 3}});
  on_each([&](const es::Engine& engine) {
    const auto stored = engine.run(matrices);
    CHECK(stored[0].shape() == Longs{0, 3});
    CHECK(engine.run(es::map(es::use(stored), [](auto m) { return m.extent(1); })).to_vector() == Longs{3, 2, 1});
  });
}

TEST_CASE("strings, tuples and complex numbers make rows too") {
  expect(es::lengths(es::use(std::vector<std::string>{"to", "", "vector"})), {2, 0, 6});
  using Pairs = std::vector<std::vector<std::tuple<int, double>>>;
  const Pairs pairs{{{1, 0.5}, {2, 1.5}}, {{3, 2.5}}};
  expect(es::reverse(es::use(pairs)), {pairs[1], pairs[0]});
  const std::vector<std::vector<std::complex<float>>> numbers{{{1, 2}}, {{3, 4}, {5, 6}}};
  expect(es::map(es::use(numbers), [](auto r) { return es::conj(r); }), {{{1, -2}}, {{3, -4}, {5, -6}}});
}

TEST_CASE("a nested tensor shows its rows, and goes back into programs") {
  on_each([](const es::Engine& engine) {
    const auto tensor = engine.run(es::use(std::vector<Rows>{{{1}, {}}, {{2, 3}, {4}}}));
    CHECK(shown(tensor) == "unexpected result [[[1] []] [[2 3] [4]]]");
    CHECK(tensor[1].offsets().to_vector() == Longs{0, 2, 3});
    CHECK(tensor[1].values().to_vector() == Ints{2, 3, 4});
    const auto sums = engine.compile([](es::Vector<es::Vector<int>> vv) { return es::map(vv, es::sum); });
    CHECK(sums(tensor[1]).to_vector() == Ints{5, 4});
    CHECK(sums(Rows{{}, {7, 8}, {9}}).to_vector() == Ints{0, 15, 9});
    CHECK(sums(es::rows(es::iota<int>({2, 2}))).to_vector() == Ints{1, 5});
    CHECK(sums(es::Tensor<es::Vector<int>, 1>()).empty());
    CHECK(engine.run(es::Vector<es::Vector<int>>()).empty());
  });
}

TEST_CASE("values and offsets come in and go out without a copy") {
  const es::Engine engine;
  const auto values = engine.run(es::iota<int>(1000));
  const auto nested = engine.run(es::unconcat(es::use(values), es::use({400, 600})));
  CHECK(nested.values().data() == values.data());
  const std::size_t launches = engine.stats().launches;
  const auto [again, flat, offsets] =
      engine.run(es::use(nested), es::concat(es::use(nested)), es::offsets(es::use(nested)));
  CHECK(engine.stats().launches == launches);
  CHECK(again.offsets().data() == nested.offsets().data());
  CHECK(offsets.data() == nested.offsets().data());
  CHECK(flat.data() == values.data());
  CHECK(engine.run(es::concat(es::from_offsets(es::use(values), es::use({10, 500, 900})))).data() ==
        values.data() + 10);
  CHECK(engine.run(es::stack(es::unconcat(es::use(values), es::use({500, 500})))).data() == values.data());
}

TEST_CASE("a loop's state may be nested, and change its rows") {
  const auto halves = [](const es::Vector<es::Vector<int>>& vv) {
    return es::concat(es::map(vv, [](auto r) {
      return es::generate(
          2, [&](es::Index k) { return es::cond(k == 0, es::take(r, r.size() / 2), es::drop(r, r.size() / 2)); });
    }));
  };
  expect(es::iterate(2, es::use(Rows{{1, 2, 3, 4, 5}}), halves), {{1}, {2}, {3}, {4, 5}});
  expect(es::iterate(0, four_rows(), halves), {{1, 2, 3}, {4, 5}, {}, {6}});
}
