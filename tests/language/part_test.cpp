// Parts of arrays: subscripts with ranges, updates, orders of axes, tuples of indices, and broadcasting.
#include "support/configurations.hpp"

#include <algorithm>
#include <complex>

namespace {

using es::from_end;
using es::Range;

constexpr int part_rows = 5;
constexpr int part_columns = 19;

/// Element (i, j) is 100 i + j.
es::Matrix<int> numbered_matrix() {
  Ints data;
  for (int k = 0; k < part_rows * part_columns; ++k) data.push_back((100 * (k / part_columns)) + (k % part_columns));
  return es::use(data, {part_rows, part_columns});
}

template <class F> Ints table_by(int rows, int columns, const F& element) {
  Ints all;
  for (int k = 0; k < rows * columns; ++k) all.push_back(element(k / columns, k % columns));
  return all;
}

template <class Error> void expect_thrown(const std::function<void()>& action, const std::string& text) {
  INFO(text);
  CHECK(problem_with_error<Error>(action, text) == "");
}

} // namespace

TEST_CASE("a range keeps some of an axis, and an index removes it") {
  const auto m = numbered_matrix();
  expect(m(Range{1, from_end(1)}, 3), {103, 203, 303}, {3});
  expect(m(from_end(1), Range{from_end(2)}), {417, 418});
  expect(m(2, Range{}), table_by(1, part_columns, [](int, int j) { return 200 + j; }));
  expect(m(Range{3}, Range{1, 99, 5}), table_by(2, 4, [](int i, int j) { return (100 * (i + 3)) + 1 + (5 * j); }),
         {2, 4});
  expect(m(from_end(1), from_end(2)), 417);
  expect(m(1, es::new_axis, 2), {102}, {1});
}

TEST_CASE("bounds are clamped, whatever their values") {
  const auto v = es::iota<int>(7);
  const Longs bounds{INT64_MIN, -1, 0, 1, 6, 7, 8, INT64_MAX};
  std::vector<Ints> wanted;
  for (const std::int64_t begin : bounds) {
    for (const std::int64_t end : bounds) {
      Ints& row = wanted.emplace_back();
      for (std::int64_t k = std::clamp<std::int64_t>(begin, 0, 7); k < std::min<std::int64_t>(end, 7); k += 3)
        row.push_back(static_cast<int>(k));
    }
  }
  const auto given = es::use(bounds);
  expect(es::generate(64, [&](es::Index k) { return v[Range{given[k / 8], given[k % 8], 3}]; }), wanted);
  expect(es::concat(v[Range{from_end(99), from_end(5)}], v[Range{5, from_end(-1), INT64_MAX}]), {0, 1, 5});
  expect(es::concat(es::concat(es::take(v, from_end(5)), es::drop(v, from_end(1))),
                    es::slice(v, from_end(3), from_end(2))),
         {0, 1, 6, 4});
}

TEST_CASE("subscripts work on any rank, on tuples and on rows") {
  const es::Array<int> a = es::iota<int>({2, 3, 4});
  const es::Matrix<int> corner = a(1, Range{1}, Range{0, 2});
  expect(corner, {16, 17, 20, 21}, {2, 2});
  expect(a(std::vector<es::Subscript>{Range{}, 2, es::new_axis, from_end(1)}), {11, 23}, {2, 1});
  expect(a(std::vector<es::Subscript>{1, 2, 3}), {23});
  const auto m = numbered_matrix();
  expect(es::zip(m, m > 200)(Range{1, 3}, 1), {{101, false}, {201, true}});
  expect(es::unconcat(es::iota<int>(4), es::use({1, 0, 3}))[Range{0, 3, 2}], {{0}, {1, 2, 3}});
  expect(es::map(es::use({4, 0}), [&](auto i) { return es::sum(m(i, Range{1, 3})); }), {803, 3});
}

TEST_CASE("a bad subscript is named") {
  const auto m = numbered_matrix();
  expect_error<es::BoundsError>(m(Range{1}, 19), "subscript: index 19 is outside axis 1 of an array of shape [5, 19]");
  expect_error<es::BoundsError>(m(from_end(0), Range{0, 0}), "part_test.cpp:");
  expect_error<es::BoundsError>(es::update(m, {-1, Range{}}, 0), "update: index -1 is outside axis 0");
  expect_error<es::BoundsError>(es::update(m, {5, 0}, 0), "update: index [5, 0] is outside");
  expect_error<es::ShapeError>(m(Range{1, -1}, 0), "write es::from_end(k)");
  expect_error<es::ShapeError>(es::update(m, {Range{1}, 0}, es::iota<int>(5)),
                               "update: the shapes [4] of the part and [5] of the value differ");
  expect_thrown<es::ShapeError>([&] { m(0, Range{0, 3, -1}); }, "the Range on axis 1 has the step -1");
  expect_thrown<es::ShapeError>([&] { es::update(m, {Range{}}, 0); },
                                "rank 2 takes one index or Range per axis, but has 1");
  expect_thrown<es::ShapeError>([&] { es::update(m, {0, Range{}}, m); }, "the value has rank 2");
  expect_thrown<es::ShapeError>([&] { es::transpose(m, {1, 1}); }, "transpose: the order [1, 1] must name each axis");
  expect_thrown<es::ShapeError>([&] { es::gather(es::Array<int>(es::iota<int>(3)), es::zip(m, m)); },
                                "a tuple of 2 indices");
}

TEST_CASE("a bad part on the side that is not chosen touches no memory") {
  const auto m = numbered_matrix();
  const auto far = es::use(Longs{1, std::int64_t{1} << 40});
  const auto corner = [&](const es::Index& i) {
    return es::sum(es::update(m, {i, Range{}}, m(i, Range{}) + 1)(Range{0, 2}, 0));
  };
  expect(es::map(far, [&](auto i) { return es::cond(i < part_rows, corner(i), -1); }), {101, -1});
  expect(es::cond(far[1] < part_rows, corner(far[1]), -1), -1);
  const auto large = es::update(es::iota<int>(es::cast<std::int64_t>(m(1, 0)) * 1000), {Range{5}}, 7);
  expect(es::map(far, [&](auto i) { return es::cond(i < 0, large[i], 0); }), {0, 0});
  const auto failed = es::sum(es::fill({m(0, 0) - 1, 2}, 1), es::Axis{1}, es::keep_axis)(Range{0, 1}, es::new_axis, 0);
  expect(es::map(far, [&](auto i) { return es::cond(i < 0, es::sum(m(Range{0, 1}, Range{}) + failed), 0); }), {0, 0});
}

TEST_CASE("any part can be replaced") {
  const auto m = numbered_matrix();
  const auto changed = [](const auto& is_inside, const auto& value) {
    return table_by(part_rows, part_columns,
                    [&](int i, int j) { return is_inside(i, j) ? value(i, j) : (100 * i) + j; });
  };
  expect(es::update(m, {1, from_end(1)}, -1),
         changed([](int i, int j) { return i == 1 && j == 18; }, [](int, int) { return -1; }));
  expect(es::update(m, {Range{2}, 3}, es::iota<int>(3)),
         changed([](int i, int j) { return i >= 2 && j == 3; }, [](int i, int) { return i - 2; }));
  expect(es::update(m, {Range{1, 3}, Range{0, 99, 2}}, es::iota<int>(10)),
         changed([](int i, int j) { return i >= 1 && i < 3 && j % 2 == 0; }, [](int, int j) { return j / 2; }));
  expect(es::update(m, Range{3}, es::use({7, 8})(Range{}, es::new_axis)),
         changed([](int i, int) { return i >= 3; }, [](int i, int) { return i + 4; }));
  expect(es::update(es::fill({2, 2, 2}, 0), 1, es::use({1, 2})), {0, 0, 0, 0, 1, 2, 1, 2});
  expect(es::update(es::Array<int>(es::fill({2, 2}, 0)), std::vector<es::Index>{1, 0}, 5), {0, 0, 5, 0});
  using Complex = std::complex<double>;
  expect(es::update(es::fill(3, Complex{1, 2}), {Range{1}}, 5), {{1, 2}, {5, 0}, {5, 0}});
  expect(es::map(es::unconcat(es::iota<int>(5), es::use({2, 0, 3})),
                 [](auto row) { return es::update(row, Range{1}, 9); }),
         {{0, 9}, {}, {2, 9, 9}});
}

TEST_CASE("a step may read the parts that it replaces") {
  Ints wanted = table_by(part_rows, part_columns, [](int i, int j) { return (100 * i) + j; });
  for (std::size_t j = 1; j < part_columns; ++j) {
    const Ints old = wanted;
    for (std::size_t i = 1; i < part_rows; ++i)
      wanted[(i * part_columns) + j] = old[((i - 1) * part_columns) + j] + old[(i * part_columns) + j - 1];
    std::swap(wanted[j], wanted[j - 1]);
  }
  expect(es::for_loop(1, part_columns, numbered_matrix(),
                      [](auto a, es::Index j) {
                        const auto b = es::update(a, {Range{1}, j}, a(Range{0, from_end(1)}, j) + a(Range{1}, j - 1));
                        return es::update(es::update(b, {0, j}, a(0, j - 1)), {0, j - 1}, a(0, j));
                      }),
         wanted);
}

TEST_CASE("axes go in any order") {
  Ints wanted;
  for (int k = 0; k < 24; ++k) wanted.push_back((k / 3 % 2 * 12) + (k % 3 * 4) + (k / 6));
  expect(es::transpose(es::iota<int>({2, 3, 4}), {-1, 0, 1}), wanted, {4, 2, 3});
}

TEST_CASE("tuples of indices name positions on the leading axes") {
  const auto m = numbered_matrix();
  const auto places = es::zip(es::use({1, 0, 1}), es::use(Longs{0, 1, 0}));
  expect(es::gather(m, places), {100, 1, 100});
  expect(es::gather(es::iota<int>({2, 2, 2}), places), {4, 5, 2, 3, 4, 5}, {3, 2});
  expect(es::gather_or(m(Range{}, Range{0, 1}), places, -1), {100, -1, 100});
  expect(es::scatter(es::fill({2, 2}, 0), places, es::use({1, 2, 4}), std::plus{}), {0, 2, 5, 0});
  expect(es::scatter_if(es::fill({2, 1}, 0), places, 7, es::use({true, false, false})), {0, 7});
  expect_error<es::BoundsError>(es::gather(es::fill({2, 1}, 0), places), "gather: index [0, 1] is outside");
}

TEST_CASE("an operand of lower rank meets the last axes, and a new or kept axis stretches") {
  const auto m = numbered_matrix();
  const auto across = es::iota<int>(part_columns);
  const auto down = es::iota<int>(part_rows)(Range{}, es::new_axis);
  const auto table = [](const auto& element) { return table_by(part_rows, part_columns, element); };
  expect(m - across, table([](int i, int) { return 100 * i; }));
  expect(down * across, table([](int i, int j) { return i * j; }), {part_rows, part_columns});
  expect(es::clamp(across, down, 9), table([](int i, int j) { return std::clamp(j, i, 9); }));
  expect(es::cond(across > 2, down, m), table([](int i, int j) { return j > 2 ? i : (100 * i) + j; }));
  expect(m - es::abs(es::minimum(m, es::Axis{1}, es::keep_axis) + 1), table([](int, int j) { return j - 1; }));
  expect(m - es::fold(m, es::max, es::Axis{0}, es::keep_axis), table([](int i, int) { return 100 * (i - 4); }));
  expect(es::Array<int>(m) - across + es::fill(Longs{}, 1), table([](int i, int) { return (100 * i) + 1; }));
  expect(across - es::cast<int>(es::argmax(across, es::Axis{0}, es::keep_axis)),
         table_by(1, part_columns, [](int, int j) { return j - 18; }));
  expect(es::map(es::use({1, 2}), [&](auto n) { return es::sum(down * es::take(across + 1, n)); }), {10, 30});
  expect(es::fill({0, 2}, 1) + es::iota<int>(2), {}, {0, 2});
}

TEST_CASE("an axis still stretches after operations that leave it alone") {
  const auto a = es::iota<int>({2, 2, 2});
  const auto totals = es::sum(es::sum(a, es::Axis{1}, es::keep_axis), es::Axis{2}, es::keep_axis);
  expect(a * 0 + es::materialize(es::map(totals, std::negate{})), {-6, -6, -6, -6, -22, -22, -22, -22});
  expect(a * 0 + es::transpose(totals(Range{}, Range{}, 0)), {6, 22, 6, 22, 6, 22, 6, 22});
  expect(a * 0 + es::sum(es::cond(a(0, 0, 0) == 0, totals, 1), es::Axis{0}), Ints(8, 28));
}

TEST_CASE("an extent that only turns out to be 1 does not stretch") {
  const auto m = numbered_matrix();
  expect_error<es::ShapeError>(m + es::fill({part_rows, 1}, 1),
                               "[5, 19] and [5, 1] differ; only an axis from es::new_axis");
  expect_error<es::ShapeError>(m + es::fill(1, 1), "the shapes [5, 19] and [1] differ; they meet at their last axes");
}

TEST_CASE("a mismatch blames the operator whose operands differ") {
  const auto l = es::iota<double>(3);
  const auto r = es::iota<double>(4);
  expect_error<es::ShapeError>(0.5 * (l + r) * 2, "operator+ of iota");
  expect_error<es::ShapeError>((l * l) - (l / r), "operator/ of iota");
  expect_error<es::ShapeError>((l * l) - (r / r), "operator- of iota");
  expect_error<es::ShapeError>(es::sqrt(l + r), "operator+ for sqrt at part_test.cpp");
  expect_error<es::ShapeError>(es::min(l, r) * 2, ": min: the shapes [3] and [4] differ");
}

TEST_CASE("with keep, a point whose stencil would reach outside keeps its value") {
  namespace boundary = es::boundary;
  const auto m = numbered_matrix();
  const auto lopsided = [](auto at) { return at(-1, 0) + at(0, 2) + es::cast<int>(at.index(0)); };
  const auto inner = [](int i, int j) { return (100 * (i - 1)) + j + (100 * i) + j + 2 + i; };
  expect(es::stencil(m, boundary::keep, lopsided), table_by(part_rows, part_columns, [&](int i, int j) {
           return i >= 1 && j < 17 ? inner(i, j) : (100 * i) + j;
         }));
  const auto v = es::use({1, 2, 4, 8});
  const auto both = [](auto at) { return at(-1) + at(1); };
  expect(es::stencil(v, boundary::sides(boundary::wrap, boundary::keep), both), {10, 5, 10, 8});
  expect(es::sweep(v, boundary::keep, both), {1, 5, 13, 8});
  expect(es::sweep_if(v, es::Checkerboard::red, boundary::keep, both), {1, 2, 10, 8});
  expect(es::sweep(es::fill({3, 3}, 1), boundary::per_axis(boundary::keep, boundary::clamp),
                   [](auto at) { return at(-1, 0) + at(0, -1); }),
         {1, 1, 1, 2, 3, 4, 3, 6, 10});
  expect(es::stencil(v, v * 10, boundary::per_grid(boundary::wrap, boundary::keep),
                     [](auto a, auto b) { return a(1) + b(-1); }),
         {1, 14, 28, 41});
  expect(es::stencil(v, -v, boundary::keep, [](auto a, auto b) { return std::tuple{b(1), a(1)}; }),
         {{-2, 2}, {-4, 4}, {-8, 8}, {8, -8}});
  expect(es::stencil(v, boundary::keep, [](auto at) { return 8 / (at(1) - at(0)); }), {8, 4, 2, 8});
  expect_thrown<es::Error>([&] { es::stencil(v, boundary::keep, [](auto at) { return at(1) > 0; }); },
                           "with boundary::keep, the function must give the element type of the first grid");
}
