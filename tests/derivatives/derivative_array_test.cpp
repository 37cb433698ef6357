// The derivative of each array operation, against central differences.
#include "derivatives/differences.hpp"

namespace {
namespace array_derivatives {

using es::Index;

TEST_CASE("derivatives of rearrangements") {
  check_derivative([](const Reals& x) { return es::reverse(x) * es::rotate(x, 5) * x; });
  check_derivative([](const Reals& x) { return es::concat(es::slice(x, 2, 7), es::drop(x * x, 9)) * x[3]; });
  check_derivative([](const Reals& x) { return squared(x[es::Range{1, 11, 3}]); });
  check_derivative([](const Reals& x) { return es::transpose(three_by_four(x)) * es::take(x, 3); });
  check_derivative([](const Reals& x) { return es::replicate(es::sin(x), 2, es::Axis{1}); });
  check_derivative([](const Reals& x) {
    return es::gather(x * x, es::use({3, 3, 0, 11})) * es::gather_or(x, es::use({-1, 2, 2, 40}), 2.0);
  });
  check_derivative(
      [](const Reals& x) { return es::update(three_by_four(x), {es::Range{1, 3}, 2}, es::take(x * x, 2)); });
}

TEST_CASE("derivatives of reads at computed indices") {
  const auto reading = [](int count, const std::function<Index(const Index&)>& index, Here here = Here::current()) {
    check_derivative(
        [&](const Reals& x) { return es::generate(count, [&](const Index& i) { return squared(x[index(i)]); }); },
        here);
  };
  reading(12, [](const Index& i) { return (i + 1) % 12; });
  reading(30, [](const Index& i) { return (i + 3) % 7; });
  reading(24, [](const Index& i) { return i / 2; });
  reading(14, [](const Index& i) { return es::min(es::max(i - 1, 0), 11); });
  reading(12, [](const Index& i) { return es::cond(i > 8, 11 - i, i + 2); });
  reading(4, [](const Index& i) { return i * i; });
  const auto in_box = [](const std::function<Index(const Index&, const Index&)>& index, Here here = Here::current()) {
    check_derivative(
        [&](const Reals& x) {
          return es::generate({3, 5}, [&](const Index& i, const Index& j) { return x[index(i, j)] * x[j]; });
        },
        here);
  };
  in_box([](const Index& i, const Index& j) { return i + j; });
  in_box([](const Index& i, const Index& j) { return j - i + 4; });
  in_box([](const Index& i, const Index& j) { return (2 * i) + j + 1; });
  in_box([](const Index& i, const Index& j) { return (j * 2) + i; });
}

TEST_CASE("derivatives of reads at one position, and of sums with a common factor") {
  check_derivative([](const Reals& x) {
    return es::generate(12, [&](const es::Index& i) {
      return es::cond(i == 0, x[5] * x[0], es::cond(i == 20, x[1], x[i] * x[i - 1]));
    });
  });
  check_derivative([](const Reals& x) {
    return es::map(
        x, [&](const Real& e) { return es::exp(e) * es::sum(x * x[3] * e) + es::sum(es::take(x, 0) * e * x[2]); });
  });
}

TEST_CASE("a gradient without a gather by data has the same bits on any number of threads" *
          doctest::test_suite("large")) {
  const auto x = es::use(distinct_reals(300 * 300));
  const auto f = [](const Reals& v) {
    const es::Matrix<double> a = es::reshape(v, {300, 300});
    const es::Matrix<double> smooth =
        es::stencil(a, es::boundary::clamp, [](auto at) { return at(-1, 0) * at(0, 1) + at(1, 1); });
    const Reals columns = es::sum(es::matmul(smooth, es::transpose(a)) * es::rows(a)[7], es::Axis{0});
    return es::sum(es::log(columns)) + es::sum(es::sin(es::scan(es::drop(v, 3), std::plus{})) * v[0]);
  };
  const Doubles wanted = es::Engine({.threads = 1}).run(es::grad(x, f)).to_vector();
  for (const int threads : {2, 3, 7}) CHECK(es::Engine({.threads = threads}).run(es::grad(x, f)).to_vector() == wanted);
}

TEST_CASE("so has one whose indices cannot be inverted" * doctest::test_suite("large")) {
  constexpr int count = 400'000;
  // Terms of very different sizes make even a sum at twice the precision depend on their order.
  const Reals weights = es::use(distinct_reals(count, 2));
  const Reals terms =
      es::cond(es::iota(count) % 2 == 0, 1e40, -1e40) * es::gather(weights, es::iota(count) / 70'000) + weights;
  const es::Vector<std::int64_t> offsets = es::scan(es::iota(count / 8) % 13, std::plus{});
  const std::vector<std::pair<int, std::function<Real(const Reals&)>>> cases{
      {7,
       [&](const Reals& u) { return es::sum(es::imap(terms, [&](es::Index i, Real t) { return t * u[i * i % 7]; })); }},
      {count,
       [&](const Reals& u) {
         return es::sum(es::imap(weights, [&](es::Index i, Real t) { return t * u[i * i % 20'011]; }));
       }},
      {13, [&](const Reals& u) {
         return es::sum(es::map(es::from_offsets(terms, offsets),
                                [&](const Reals& row) { return es::sum(row * es::take(u, row.size())); }));
       }}};
  for (const auto& [size, f] : cases) {
    const Reals gradient = es::grad(es::use(distinct_reals(size)), f);
    const Doubles wanted = es::Engine({.threads = 1}).run(gradient).to_vector();
    for (const int threads : {2, 3, 7}) CHECK(es::Engine({.threads = threads}).run(gradient).to_vector() == wanted);
  }
}

TEST_CASE("derivatives of reads at toggled bits") {
  check_derivative(
      [](const Reals& x) { return es::generate(8, [&](es::Index i) { return x[i ^ 3] * x[(2 ^ i) + 1]; }); });
}

TEST_CASE("derivatives of folds") {
  check_derivative([](const Reals& x) { return es::sum(x * x) * es::mean(x) * es::variance(x); });
  check_derivative([](const Reals& x) { return es::maximum(three_by_four(x), es::Axis{0}) * es::minimum(x); });
  check_derivative([](const Reals& x) { return es::fold(three_by_four(x), x[5], es::max, es::Axis{1}); });
  check_derivative(
      [](const Reals& x) { return es::product(three_by_four(x), es::Axis{1}) * es::product(three_by_four(x)); });
  check_derivative(
      [](const Reals& x) { return es::fold(x * 0.1, x[1], [&](Real a, Real b) { return a + b + (x[0] * a * b); }); });
  check_derivative([](const Reals& x) {
    const auto a = three_by_four(x);
    return es::exp(a) / es::sum(es::exp(a), es::Axis{1}, es::keep_axis);
  });
}

TEST_CASE("both sides of a condition on rows get the derivative of a costly function of their sum") {
  for (const double limit : {0.0, 1.0, 9.0}) {
    check_derivative([&](const Reals& x) {
      return es::map(es::rows(es::reshape(es::take(x * x, 6), {2, 3})), [&](const Reals& row) {
        return es::sin(es::sum(es::cond(row[1] > limit, es::take(es::concat(es::take(row, 5), row), 14), x * x)));
      });
    });
  }
}

TEST_CASE("derivatives of scans") {
  check_derivative(
      [](const Reals& x) { return es::scan(x * x, std::plus{}) * es::exclusive_scan(x, x[2], std::plus{}); });
  check_derivative([](const Reals& x) { return es::scan_right(x, std::multiplies{}) + es::scan(x, es::max); });
  check_derivative(
      [](const Reals& x) { return es::exclusive_scan(three_by_four(x), x[0], std::multiplies{}, es::Axis{0}); });
  const auto compose = [](auto f, auto g) {
    return std::tuple{es::get<0>(f) * es::get<0>(g), (es::get<1>(f) * es::get<0>(g)) + es::get<1>(g)};
  };
  check_derivative([&](const Reals& x) { return std::get<1>(es::unzip(es::scan(es::zip(x, x * x), compose))); });
  check_derivative([&](const Reals& x) { return std::get<1>(es::unzip(es::scan_right(es::zip(x, x * x), compose))); });
  check_derivative([&](const Reals& x) { return es::get<1>(es::fold(es::zip(x, x * x), compose)); });
}

TEST_CASE("derivatives of contractions") {
  check_derivative([](const Reals& x) { return es::matmul(three_by_four(x), es::transpose(three_by_four(x * x))); });
  check_derivative([](const Reals& x) { return es::matmul(es::max(three_by_four(x) - 1, 0), es::take(x, 4)); });
  check_derivative(
      [](const Reals& x) { return es::einsum("ij,ik,i->kj", three_by_four(x), three_by_four(x), es::take(x, 3)); });
  check_derivative([](const Reals& x) {
    return es::inner_product(three_by_four(x), three_by_four(es::reverse(x * x)), 9.0, es::min, std::plus{});
  });
}

TEST_CASE("derivatives of filters, sorts and keys") {
  const auto keys = es::use({4, 1, 4, 4, 2, 1, 9, 2, 4, 1, 1, 7});
  check_derivative([](const Reals& x) { return squared(es::filter(x, [](Real e) { return e > 1; })); });
  check_derivative([](const Reals& x) { return es::sort(x) * x; });
  check_derivative(
      [](const Reals& x) { return squared(es::largest(x, 3)) * es::take(es::sort(x, es::descending), 3); });
  check_derivative([&](const Reals& x) { return es::sort_by(x * x, [](Real e) { return es::sin(e * 9); }); });
  check_derivative([&](const Reals& x) {
    return es::map(std::get<1>(es::group_by(keys, x)), [](const Reals& group) { return squared(es::sum(group)); });
  });
  check_derivative([&](const Reals& x) {
    return es::map(std::get<1>(es::group_by(keys, x)),
                   [](const Reals& group) { return es::scan(group, std::multiplies{}); });
  });
}

TEST_CASE("the gradient of a product over large groups takes linear time" * doctest::test_suite("large")) {
  static constexpr int count = 2'000'000; // Quadratic work would take hours.
  const auto products = [](const Reals& v) {
    return es::sum(es::key(es::iota(count) % 3, v, [](const auto&, const Reals& group) { return es::product(group); }));
  };
  CHECK(es::run(es::sum(es::grad(es::fill(count, 1.0), products))) == count);
}

TEST_CASE("derivatives of scatters") {
  const auto places = es::use({2, 0, 2, 4, 2, 0});
  const auto scattered = [&](const auto& op, Here here = Here::current()) {
    check_derivative([&](const Reals& x) { return squared(es::scatter(es::take(x, 6), places, es::drop(x, 6), op)); },
                     here);
  };
  scattered(std::plus{});
  scattered(es::max);
  scattered(std::multiplies{});
  check_derivative([&](const Reals& x) {
    return es::scatter_if(x, es::use({7, 1, 99}), es::take(x * x, 3), es::use({1, 1, 0}) == 1) * x;
  });
  check_derivative([&](const Reals& x) {
    return es::scatter(x, places, es::take(x, 6), [](Real a, Real b) { return a + b + (a * b); });
  });
  check_derivative([](const Reals& x) { return es::update(x, 3, x[1] * x[3]) * x; });
}

TEST_CASE("derivatives of ragged rows") {
  const auto by_row = [](const auto& f, Here here = Here::current()) {
    check_derivative([&](const Reals& x) { return es::map(ragged(x), [&](const Reals& row) { return f(row, x); }); },
                     here);
  };
  by_row([](const Reals& row, const Reals& x) { return es::sin(es::sum(row * row * x[0])); });
  by_row([](const Reals& row, const Reals&) { return es::exp(row - es::maximum(row)); });
  by_row([](const Reals& row, const Reals& x) { return dot_of(row, es::take(x, row.size())); });
  by_row([](const Reals& row, const Reals&) { return es::sort(row) * es::scan(row, std::plus{}); });
  by_row([](const Reals& row, const Reals&) { return es::cond(row.size() > 1, row[0] / row[1], 0.0); });
  check_derivative([](const Reals& x) { return es::gather(ragged(x * x), es::use({3, 0, 3, 1})); });
  check_derivative([](const Reals& x) { return es::from_offsets(x * x, es::use({2, 2, 5, 9})); });
  check_derivative([](const Reals& x) {
    return es::generate(12, [&](const Index& i) {
      return es::sum(es::generate(i, [&](const Index& j) { return es::sin(x[i] - x[j]); }));
    });
  });
}

TEST_CASE("derivatives of stencils with each boundary") {
  const auto with = [](const auto& boundary, Here here = Here::current()) {
    const auto rule = [](auto at) { return (at(-1, 1) * at(0, -2)) + (at(2, 0) * at(0, 0)); };
    check_derivative([&](const Reals& x) { return es::stencil(three_by_four(x), boundary, rule); }, here);
  };
  with(es::boundary::clamp);
  with(es::boundary::wrap);
  with(es::boundary::mirror);
  with(es::boundary::constant(0.5));
  check_derivative(
      [](const Reals& x) { return es::stencil(x, es::boundary::keep, [](auto at) { return at(-1) * at(2); }); });
}

} // namespace array_derivatives
} // namespace
