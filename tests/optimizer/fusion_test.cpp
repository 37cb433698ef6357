// How many kernels and temporaries a program takes.
#include "support/configurations.hpp"

#include "../../examples/black_scholes.hpp"

namespace {

using Counts = std::pair<int, int>;
constexpr Counts one_pass{1, 0};

template <class... X> Counts fused(const X&... program) {
  const es::Report report = es::Engine().explain(program...);
  return {report.kernels(), report.temporaries()};
}

template <class... X> Counts unfused(const X&... program) {
  const es::Report report = es::Engine({.fuse = false}).explain(program...);
  return {report.kernels(), report.temporaries()};
}

es::Vector<double> input() { return es::use(std::vector(1000, 1.0)); }
es::Matrix<double> matrix() { return es::use(std::vector(1200, 1.0), {30, 40}); }
es::Vector<double> costly(const es::Vector<double>& v) { return es::exp(es::sin(v)); }
constexpr auto is_positive = [](auto x) { return x > 0; };

} // namespace

TEST_CASE("producers fuse into consumers") {
  const auto a = input();
  CHECK(fused(es::sum(a * input())) == one_pass);
  CHECK(fused(es::map(es::reverse(es::transpose(matrix())), es::sqrt)) == one_pass);
  CHECK(fused(es::inner_product(matrix(), matrix(), 0, std::plus{}, std::multiplies{})) == one_pass);
  CHECK(fused(es::sum(es::flatten(es::exp(matrix())))) == one_pass);
  CHECK(fused(es::sum(es::concat(costly(a), es::rotate(a, 3)))) == one_pass);
  CHECK(fused(es::sum(es::gather(a + 1, es::iota(9) * 7))) == one_pass);
}

TEST_CASE("parts and broadcast operands are not stored") {
  using es::Range;
  const auto m = matrix();
  CHECK(fused(m(Range{1}, Range{}) - m(Range{0, es::from_end(1)}, Range{}) + m(0, Range{})) == one_pass);
  CHECK(fused(es::sum(input()(Range{}, es::new_axis) * input())) == one_pass);
  CHECK(fused(es::variance(m * 2, es::Axis{1})) == one_pass);
  CHECK(fused(es::einsum("ij,kj->ki", m, m)) == one_pass);
  CHECK(fused(m / es::sqrt(es::sum(m * m, es::Axis{1}, es::keep_axis) + 1)).first <= 2);
}

TEST_CASE("operations over one space run side by side") {
  const auto a = input();
  const auto b = costly(a);
  CHECK(fused(es::sum(a), es::minimum(a), es::maximum(a)) == one_pass);
  CHECK(fused(b, es::sum(b), es::scan(b, std::plus{}), es::filter(b, is_positive)) == one_pass);
  CHECK(fused(black_scholes(input(), input(), input())) == one_pass);
  CHECK(fused(es::partition(a, is_positive)) == one_pass);
}

TEST_CASE("work after a filter, scan or fold joins its kernel") {
  const auto a = input();
  CHECK(fused(es::sum(es::map(es::filter(a, is_positive), es::sqrt))) == one_pass);
  CHECK(fused(es::mean(es::filter(es::filter(a, is_positive) - 1, is_positive))) == one_pass);
  const auto checked = es::filter(es::iota(2000) / 2, [&](auto i) { return a[i] > 0; });
  CHECK(fused(es::sum(es::zip_with(checked, es::map(checked, es::abs), std::plus{}))) == one_pass);
  CHECK(fused(es::map(es::scan(es::map(a, es::sqrt), std::plus{}), es::exp)) == one_pass);
  CHECK(fused(es::maximum(es::scan_right(a, std::plus{}) * 2)).second == 1);
  CHECK(fused(es::scatter(a, es::exclusive_scan(es::cast<int>(a), 0, std::plus{}), input())) == one_pass);
  CHECK(fused(es::map(es::rows(matrix()), [](auto r) { return es::sqrt(es::sum(r * r)) / es::maximum(r); })) ==
        one_pass);
}

TEST_CASE("what needs a whole fold takes a second kernel") {
  const auto a = input();
  CHECK(fused(a / es::maximum(a)) == Counts{2, 0});
  const auto b = costly(a);
  CHECK(fused(b / es::maximum(b)) == Counts{2, 1});
  CHECK(fused(es::sum(es::materialize(a + 1))) == Counts{2, 1});
}

TEST_CASE("costly work is not repeated") {
  const auto heavy = es::map(input(), [](auto x) {
    for (int k = 0; k < 200; ++k) x = es::sin(x);
    return x;
  });
  const auto total = es::sum(es::replicate(heavy, 1000));
  CHECK(fused(total) == Counts{2, 1});
  CHECK(es::explain(total).text().find("map over [1000]") != std::string::npos);
  CHECK(fused(es::sum(es::flatten(es::replicate(heavy, 1000)))) == Counts{2, 1});
  CHECK(fused(es::gather(heavy, es::iota(100000) % 1000)) == Counts{2, 1});
  CHECK(fused(es::iterate(9, input(), [&](auto v) { return v + heavy; })).first == 2);
}

TEST_CASE("an inner array two functions deep is never stored") {
  const auto points = es::rows(matrix());
  const auto table = es::use(std::vector(36000, 1.0), {30, 30, 40});
  CHECK(fused(es::generate(30, [&](auto i) {
          return es::argmin(es::generate(30, [&](auto j) { return es::sum(table(i, j, es::Range{}) * points[j]); }));
        })) == one_pass);
}

TEST_CASE("a product that only folds read is never stored whole") {
  const auto tall = es::use(std::vector(12000, 1.F), {4000, 3});
  const auto points = es::rows(tall);
  const auto nearest = es::map(
      points, [&](auto p) { return es::argmin(es::map(points, [&](auto q) { return es::sum((p - q) * (p - q)); })); });
  const auto gram = es::matmul(tall, es::transpose(tall));
  for (const es::Index& program : {es::sum(nearest), es::count(gram > 0), es::argmin(es::flatten(gram))}) {
    const es::Engine engine;
    engine.run(program);
    CHECK(engine.stats().peak_bytes < std::size_t{4000} * 4000 * sizeof(float) / 4);
  }
  const auto product = es::inner_product(matrix(), matrix(), 0, std::plus{}, std::multiplies{});
  CHECK(es::Engine().explain(es::argmin(product * 2, es::Axis{1})).text().find("[30, 30, 40]") == std::string::npos);
  CHECK(es::Engine().explain(product, es::sum(product)).text().find("[30, 30, 40]") != std::string::npos);
}

TEST_CASE("where a filter is stored anyway, its maps run after it") {
  const auto kept = es::filter(input(), is_positive);
  const std::string plan = es::Engine().explain(es::reverse(kept) + costly(kept) * (kept + 1)).text();
  CHECK(plan.starts_with("2 kernels, 1 temporary"));
}

TEST_CASE("a large loop that gives an extent leaves room in the kernels of that extent") {
  const auto step = [](es::Index k) {
    for (int round = 0; round < 500; ++round) k = (k * 3 + round) ^ (k >> 2);
    return k;
  };
  const es::Index size = es::iterate(3, es::Index{1}, step) & 63;
  CHECK(fused(es::sum(es::map(es::map(es::iota<double>(size), es::sin), es::exp))) == Counts{2, 0});
}

TEST_CASE("without fusion, each node is a kernel, and a statement of operators is one node") {
  const auto a = input();
  CHECK(unfused(a * a + es::sqrt(a) * 2) == one_pass);
  const auto square = a * a;
  CHECK(unfused(square + a) == Counts{2, 1});
  CHECK(unfused(es::sum(es::reverse(es::map(a, es::exp)))) == Counts{3, 2});
  CHECK(unfused(es::sum(a), es::maximum(a)) == Counts{2, 0});
  CHECK(unfused(es::map(a, [](auto x) { return std::tuple{x + 1, x * 2}; })) == one_pass);
}
