// Contractions: which folds run as one, and that tiles, blocks, masks and chunks keep their results.
#include "support/configurations.hpp"

#include <algorithm>
#include <cmath>

namespace {

/// A matrix of small integers, whose products are exact in any order.
template <class T> struct Factor {
  Factor(std::int64_t rows, std::int64_t columns, unsigned seed) : width(columns) {
    for (const int value : random_ints(rows * columns, -3, 3, seed)) data.push_back(static_cast<T>(value));
    array = es::use(data, {rows, columns});
  }
  T operator()(std::int64_t i, std::int64_t j) const { return data[static_cast<std::size_t>((i * width) + j)]; }

  std::int64_t width;
  std::vector<T> data;
  es::Matrix<T> array;
};

template <class F> auto table_of(std::int64_t rows, std::int64_t columns, const F& element) {
  std::vector<decltype(element(0, 0))> values;
  for (std::int64_t k = 0; k < rows * columns; ++k) values.push_back(element(k / columns, k % columns));
  return values;
}

template <class F> auto total_of(std::int64_t begin, std::int64_t end, const F& term) {
  decltype(term(0)) total{};
  for (std::int64_t k = begin; k < end; ++k) total += term(k);
  return total;
}

template <class T> std::vector<T> plain_product(const Factor<T>& a, const Factor<T>& b) {
  return table_of(std::ssize(a.data) / a.width, b.width, [&](std::int64_t i, std::int64_t j) {
    return total_of(0, a.width, [&](std::int64_t k) { return a(i, k) * b(k, j); });
  });
}

template <class X> bool is_one_contraction(const X& program) {
  const es::Report report = es::Engine().explain(program);
  return report.kernels() == 1 && report.text().find("contraction") != std::string::npos;
}

} // namespace

TEST_CASE("a product is right on both sides of each tile, block and share of the summed axis") {
  for (const auto& [m, k, n] : std::vector<std::array<std::int64_t, 3>>{
           {2, 40, 9}, {13, 3, 33}, {7, 257, 17}, {9, 70, 530}, {97, 33, 64}, {65, 17, 131}, {8, 4200, 9}}) {
    const Factor<float> a(m, k, 1);
    const Factor<float> b(k, n, 2);
    const auto flipped = [](const es::Matrix<float>& matrix) {
      return es::transpose(es::use(es::run(es::transpose(matrix))));
    };
    expect(es::matmul(a.array, b.array), plain_product(a, b));
    expect(es::matmul(flipped(a.array), flipped(b.array)), plain_product(a, b));
  }
}

TEST_CASE("a product of several tasks and column blocks is right" * doctest::test_suite("large")) {
  const Factor<double> a(541, 270, 1);
  const Factor<double> b(270, 1040, 2);
  const std::vector<double> wanted = plain_product(a, b);
  for (const int threads : {1, 3})
    CHECK(es::Engine({.threads = threads}).run(es::matmul(a.array, b.array)).to_vector() == wanted);
}

TEST_CASE("a product has the same bits on any number of threads") {
  for (const std::int64_t k : {300, 9000}) {
    const auto a = es::use(es::run(es::random_uniform<float>({k == 300 ? 200 : 20, k}, 1)));
    const auto product = es::matmul(a, es::transpose(a));
    const std::vector<float> alone = es::Engine({.threads = 1}).run(product).to_vector();
    for (const int threads : {2, 5}) CHECK(es::Engine({.threads = threads}).run(product).to_vector() == alone);
  }
}

TEST_CASE("a product is a contraction however it is written") {
  const Factor<int> a(19, 23, 1);
  const Factor<int> b(23, 21, 2);
  const es::Matrix<int> x = a.array;
  const es::Matrix<int> y = b.array;
  const es::Range all;
  const auto dot = [&](const es::Index& i, const es::Index& j) {
    return es::sum(es::generate(23, [&](const es::Index& k) { return x(i, k) * y(k, j); }));
  };
  const auto nested = es::map(es::rows(x), [&](const auto& row) {
    return es::map(es::rows(es::transpose(y)),
                   [&](const auto& column) { return es::fold(row * column, 0, std::plus{}); });
  });
  for (const es::Matrix<int>& product :
       {es::inner_product(x, es::transpose(y), 0, std::plus{}, std::multiplies{}), es::generate({19, 21}, dot),
        es::sum(x(all, all, es::new_axis) * y, es::Axis{1}), es::stack(nested)}) {
    expect(product, plain_product(a, b));
    CHECK(es::Engine().explain(product).text().find("contraction") != std::string::npos);
  }
}

TEST_CASE("the operands of a contraction and the maps after it share its kernel") {
  const Factor<double> a(20, 30, 1);
  const Factor<double> b(30, 40, 2);
  const auto layer = es::max(es::matmul(es::abs(a.array) + 1, b.array * b.array) - es::cast<double>(es::iota(40)), 0);
  CHECK(is_one_contraction(es::max(es::matmul(es::exp(a.array), es::transpose(es::transpose(b.array) * 2)) + 1, 0)));
  expect(layer, table_of(20, 40, [&](std::int64_t i, std::int64_t j) {
           return std::max(
               total_of(0, 30, [&](std::int64_t k) { return (std::abs(a(i, k)) + 1) * b(k, j) * b(k, j); }) -
                   static_cast<double>(j),
               0.0);
         }));
}

TEST_CASE("a contraction keeps the order of an operator that has no identity") {
  const Factor<int> a(9, 300, 1);
  const Factor<int> b(11, 300, 2);
  const auto last_nonzero = [](const auto& earlier, const auto& later) { return es::cond(later != 0, later, earlier); };
  const auto product = es::inner_product(a.array, b.array, 7, last_nonzero, std::multiplies{});
  CHECK(is_one_contraction(product));
  expect(product, table_of(9, 11, [&](std::int64_t i, std::int64_t j) {
           int last = 7;
           for (std::int64_t k = 0; k < 300; ++k) last = a(i, k) * b(j, k) != 0 ? a(i, k) * b(j, k) : last;
           return last;
         }));
}

TEST_CASE("a min-plus product propagates NaN and orders the zeros") {
  const float inf = std::numeric_limits<float>::infinity();
  std::vector<float> left(std::size_t{12} * 20, 1);
  std::vector<float> right(std::size_t{12} * 20, 1);
  const auto corner = [&](const es::Engine& engine) {
    return engine.run(es::inner_product(es::use(left, {12, 20}), es::use(right, {12, 20}), inf, es::min, std::plus{}))(
        0, 0);
  };
  on_each([&](const es::Engine& engine) {
    for (const auto& [x, y] : {std::pair(NAN, 1.F), std::pair(1.F, NAN), std::pair(inf, -inf)}) {
      std::tie(left[3], right[3]) = std::pair(x, y);
      CHECK(std::isnan(corner(engine)));
    }
    left[3] = right[3] = -0.F;
    left[5] = right[5] = 0;
    CHECK(std::signbit(corner(engine)));
    left[3] = inf;
    right[3] = 1;
    CHECK(corner(engine) == 0);
  });
}

TEST_CASE("a convolution is a contraction, with checked reads or with clamped windows") {
  const Factor<float> image(10, 33, 1); // 10 by 11 pixels of 3 channels
  const Factor<float> weights(27, 9, 2);
  const auto in = es::reshape(image.array, {10, 11, 3});
  const auto w = es::reshape(weights.array, {3, 3, 3, 9});
  const auto by_reads = [&](std::int64_t height) {
    return es::generate({height, 9, 9}, [&](const es::Index& i, const es::Index& j, const es::Index& o) {
      return es::sum(es::generate({3, 3, 3}, [&](const es::Index& p, const es::Index& q, const es::Index& c) {
        return in(i + p, j + q, c) * w(p, q, c, o);
      }));
    });
  };
  const es::Range all;
  const es::Index side = w.extent(0);
  const auto by_windows = es::generate({8, 9, 9}, [&](const es::Index& i, const es::Index& j, const es::Index& o) {
    return es::sum(in(es::Range{i, i + side}, es::Range{j, j + side}, all) * w(all, all, all, o));
  });
  const std::vector<float> wanted = table_of(72, 9, [&](std::int64_t pixel, std::int64_t o) {
    return total_of(
        0, 27, [&](std::int64_t k) { return image((pixel / 9) + (k / 9), (pixel % 9 * 3) + (k % 9)) * weights(k, o); });
  });
  for (const auto& convolution : {by_reads(8), by_windows}) {
    CHECK(is_one_contraction(convolution));
    expect(convolution, wanted);
  }
  expect_error<es::BoundsError>(by_reads(9), "[10, ");
}

TEST_CASE("triangular products are right, whether a mask or an extent makes them so") {
  const Factor<double> a(70, 70, 1);
  const Factor<double> b(70, 37, 2);
  const auto from_diagonal = table_of(70, 37, [&](std::int64_t i, std::int64_t j) {
    return total_of(i, 70, [&](std::int64_t k) { return a(i, k) * b(k, j); });
  });
  const auto by_extent = es::generate({70, 37}, [&](const es::Index& i, const es::Index& j) {
    return es::sum(es::generate(70 - i, [&](const es::Index& k) { return a.array(i, i + k) * b.array(i + k, j); }));
  });
  const auto by_mask = es::generate({70, 37}, [&](const es::Index& i, const es::Index& j) {
    return es::sum(
        es::generate(70, [&](const es::Index& k) { return es::cond(k >= i, a.array(i, k) * b.array(k, j), 0); }));
  });
  for (const auto& product : {by_extent, by_mask}) {
    CHECK(is_one_contraction(product));
    expect(product, from_diagonal);
  }
  const auto lower = es::imap(es::matmul(a.array, b.array),
                              [](const auto& i, const auto& j, const auto& x) { return es::cond(j <= i, x, -1); });
  expect(lower, table_of(70, 37, [&](std::int64_t i, std::int64_t j) {
           return j <= i ? total_of(0, 70, [&](std::int64_t k) { return a(i, k) * b(k, j); }) : -1;
         }));
}

TEST_CASE("a fold skips only the totals that no reader needs") {
  const Factor<std::int64_t> a(90, 300, 1);
  const auto row_sum = [&](std::int64_t i) { return total_of(0, 300, [&](std::int64_t k) { return a(i, k); }); };
  const auto column_sum = [&](std::int64_t j) { return total_of(0, 90, [&](std::int64_t k) { return a(k, j); }); };
  const auto columns = es::sum(a.array, es::Axis{0});
  expect(es::cond(es::iota(300) >= 200, columns - columns[7], 0),
         table_of(1, 300, [&](std::int64_t, std::int64_t j) { return j >= 200 ? column_sum(j) - column_sum(7) : 0; }));
  // A skipped total would be 0, and must not make the division fail.
  const auto rows = es::sum(a.array * a.array, es::Axis{1});
  expect(es::cond(es::iota(90) < 5, 10000 / rows, 0), table_of(1, 90, [&](std::int64_t, std::int64_t i) {
           return i < 5 ? 10000 / total_of(0, 300, [&](std::int64_t k) { return a(i, k) * a(i, k); }) : 0;
         }));
  const auto prefixes = es::imap(
      a.array, [](const auto& i, const auto& k, const auto& x) { return es::cond(k > 2 * i && k < 250, x, 0); });
  expect(es::sum(prefixes, es::Axis{1}), table_of(1, 90, [&](std::int64_t, std::int64_t i) {
           return row_sum(i) - total_of(0, 300, [&](std::int64_t k) { return k > 2 * i && k < 250 ? 0 : a(i, k); });
         }));
}

TEST_CASE("the scores of attention are never stored whole" * doctest::test_suite("large")) {
  constexpr std::int64_t n = 3000;
  const Factor<float> q(n, 4, 1);
  const Factor<float> k(n, 4, 2);
  const auto scores = es::matmul(q.array, es::transpose(k.array));
  const auto shifted = scores - es::maximum(scores, es::Axis{1}, es::keep_axis);
  const es::Engine engine;
  const auto [mixed, least, columns] =
      engine.run(es::matmul(shifted, k.array), es::minimum(scores), es::sum(scores, es::Axis{0}));
  CHECK(engine.stats().peak_bytes < n * n * sizeof(float) / 2);
  const auto score = [&](std::int64_t i, std::int64_t j) {
    return total_of(0, 4, [&](std::int64_t d) { return q(i, d) * k(j, d); });
  };
  CHECK(least == std::ranges::min(table_of(n, n, score)));
  for (const std::int64_t i : {0, 700, 2999}) {
    const float most = std::ranges::max(table_of(1, n, [&](std::int64_t, std::int64_t j) { return score(i, j); }));
    CHECK(mixed(i, 3) == total_of(0, n, [&](std::int64_t j) { return (score(i, j) - most) * k(j, 3); }));
    CHECK(columns[i] == total_of(0, n, [&](std::int64_t row) { return score(row, i); }));
  }
}

TEST_CASE("a matrix that is folded both ways is read a chunk at a time" * doctest::test_suite("large")) {
  const Factor<double> a(700, 1600, 1);
  const auto sums = es::sum(a.array, es::Axis{1});
  const auto program = es::matmul(sums, a.array);
  const std::vector<double> weights = table_of(
      700, 1, [&](std::int64_t i, std::int64_t) { return total_of(0, 1600, [&](std::int64_t j) { return a(i, j); }); });
  CHECK(es::Engine().explain(program).text().find("loop:") != std::string::npos);
  expect(program, table_of(1, 1600, [&](std::int64_t, std::int64_t j) {
           return total_of(0, 700, [&](std::int64_t i) { return weights[static_cast<std::size_t>(i)] * a(i, j); });
         }));
}

TEST_CASE("a mask is read only where its reader takes a total") {
  const auto mask = es::use({0, 3, 0, 5});
  const auto totals = es::sum(es::materialize(es::iota({300'000, 2})), es::Axis{1});
  expect(es::cond(mask > 2, es::take(totals, 4), 0), Longs{0, 5, 0, 13});
}

TEST_CASE("a fold that already has its reader's mask keeps it") {
  const Factor<int> a(9, 9, 1);
  expect(es::generate(a.array.shape(),
                      [&](const es::Index& i, const es::Index& j) {
                        const auto term = [&](const es::Index& k) { return a.array(i, k) * a.array(j, k); };
                        return es::cond(j <= i, es::sum(es::generate(j, term)), 0);
                      }),
         table_of(9, 9, [&](std::int64_t i, std::int64_t j) {
           return total_of(0, j <= i ? j : 0, [&](std::int64_t k) { return a(i, k) * a(j, k); });
         }));
}

TEST_CASE("a fold over a sliding window runs over the window's width, whatever its stride and its size") {
  const Factor<double> x(2, 41, 1);
  const auto windows = [&](std::int64_t stride, std::int64_t radius) {
    return es::generate({2, 20}, [&](const es::Index& row, const es::Index& i) {
      return es::sum(x.array(row, es::Range{es::max(stride * i - radius, 0), stride * i + radius}));
    });
  };
  for (const auto& [stride, radius] :
       std::vector<std::array<std::int64_t, 2>>{{1, 2}, {2, 2}, {3, 1}, {2, std::int64_t{1} << 62}}) {
    expect(windows(stride, radius), table_of(2, 20, [&](std::int64_t row, std::int64_t i) {
             return total_of(std::max<std::int64_t>((stride * i) - radius, 0), std::min((stride * i) + radius, x.width),
                             [&](std::int64_t k) { return x(row, k); });
           }));
  }
  CHECK(es::Engine().explain(windows(2, 2)).text().find("over [2, 20, 4]") != std::string::npos);
  const auto v = es::use({3, 1, 4, 1, 5, 9, 2});
  const auto pool = [&](const es::Index& i) { return es::maximum(v(es::Range{2 * i, 2 * i + 2})); };
  expect(es::generate(4, pool), std::vector{3, 4, 9, 2});
  expect_error<es::ShapeError>(es::generate(5, pool), "empty");
}

TEST_CASE("a narrow band and ranges that depend on data get no box as long as the matrix") {
  const Factor<double> a(50, 1000, 1);
  const Factor<double> b(1000, 16, 2);
  const auto lengths = es::use(Longs(50, 3));
  const auto product = [&](const auto& range_of) {
    return es::generate({50, 16}, [&](const es::Index& i, const es::Index& j) {
      return es::sum(a.array(i, range_of(i)) * b.array(range_of(i), j));
    });
  };
  for (const auto& program :
       {product([](const es::Index& i) { return es::Range{i, i + 3}; }),
        product([&](const es::Index& i) { return es::Range{i + lengths[i] - 3, i + lengths[i]}; }),
        product([&](const es::Index& i) { return es::Range{i + 2 * lengths[i] - 6, i + 2 * lengths[i] - 3}; }),
        product([&](const es::Index& i) { return es::Range{i, i + lengths[i]}; })}) {
    expect(program, table_of(50, 16, [&](std::int64_t i, std::int64_t j) {
             return total_of(i, i + 3, [&](std::int64_t k) { return a(i, k) * b(k, j); });
           }));
    CHECK(es::Engine().explain(program).text().find("1000") == std::string::npos);
  }
}
