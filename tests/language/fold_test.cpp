#include "support/configurations.hpp"

#include <cmath>
#include <numeric>

namespace {

/// Composes the maps x -> a * x + b, the left one first.
constexpr auto compose = [](auto first, auto second) {
  auto [a, b] = first;
  auto [c, d] = second;
  return std::tuple{a * c, (b * c) + d};
};

} // namespace

TEST_CASE("a sum of ones is right at every block edge") {
  for (const std::int64_t size : awkward_sizes()) {
    expect(es::sum(es::fill(size, 1)), static_cast<int>(size));
    expect(es::sum(es::use(std::vector(static_cast<std::size_t>(size), 1.F))), static_cast<float>(size));
  }
}

TEST_CASE("fold applies its initial value once, on the left") {
  expect(es::fold(es::iota(10), 42, std::plus{}), 87);
  expect(es::fold(es::iota(20000), 42, std::plus<std::int64_t>{}), 199990042);
  expect(es::fold(es::iota(0), 42, std::plus{}), 42);
  expect(es::fold(es::iota(999), 42, [](auto left, auto) { return left; }), 42);
  expect(es::fold(es::iota(999), [](auto, auto right) { return right; }), 998);
}

TEST_CASE("operands reach the operator in array order") {
  expect(es::fold(es::zip(es::use({1, 0, 1}), es::use({1, 0, 1})), std::tuple{1, 0}, compose), {0, 1});
  std::vector<std::tuple<std::uint32_t, std::uint32_t>> maps;
  std::tuple<std::uint32_t, std::uint32_t> wanted{1, 0};
  for (const int value : random_ints(1000000, 0, 1 << 30))
    wanted = compose(wanted, maps.emplace_back(value | 1, value / 7));
  expect(es::fold(es::borrow(maps), std::tuple{1, 0}, compose), wanted);
}

TEST_CASE("the named folds") {
  const auto v = es::use(std::vector<std::int8_t>{100, -3, 100, -3, 7});
  expect(es::sum(v), std::int64_t{201});
  expect(es::product(v), std::int64_t{630000});
  expect(es::vector_of(es::minimum(v), es::maximum(v)), {-3, 100});
  expect(es::vector_of(es::argmin(v), es::argmax(v), es::count(v > 0)), {1, 0, 3});
  expect(es::mean(v), 40.2);
  expect(es::vector_of(es::all(v > 0), es::any(v > 0), es::all(es::take(v, 0) > 0)), {false, true, true});
}

TEST_CASE("extremes propagate NaN, and their position is the first NaN's") {
  std::vector<float> values(1000, 1.F);
  values[700] = values[333] = std::nanf("");
  const auto v = es::borrow(values);
  expect(es::isnan(es::minimum(v)) && es::isnan(es::maximum(v)), true);
  expect(es::vector_of(es::argmin(v), es::argmax(v)), {333, 333});
}

TEST_CASE("folds along empty axes") {
  expect(es::sum(es::fill({0, 1}, 1), es::Axis{1}), {}, {0});
  expect(es::sum(es::fill({3, 0}, 1), es::Axis{1}), {0, 0, 0});
  expect(es::sum(es::fill({0, 20}, 1), es::Axis{0}), Ints(20, 0));
  expect(es::minimum(es::fill({0, 0}, 1), es::Axis{1}), {});
}

TEST_CASE("folds along each axis agree with plain loops") {
  for (const Longs& shape : std::vector<Longs>{
           {1, 1, 1}, {3, 5, 2}, {2, 40, 17}, {17, 3, 33}, {600, 2, 20}, {1, 9000, 3}, {5, 1, 9000}, {70000, 2, 4}}) {
    const Ints values = random_ints(shape[0] * shape[1] * shape[2], -9, 9);
    for (int axis = 0; axis < 3; ++axis) {
      const std::int64_t length = shape[static_cast<std::size_t>(axis)];
      const std::int64_t after =
          std::accumulate(shape.begin() + axis + 1, shape.end(), std::int64_t{1}, std::multiplies{});
      std::vector<std::tuple<int, int>> wanted(values.size() / static_cast<std::size_t>(length), {5, 0});
      for (std::int64_t k = 0; const int value : values) {
        auto& [sum, last] = wanted[static_cast<std::size_t>((k / (length * after) * after) + (k % after))];
        sum += last = value;
        ++k;
      }
      const auto a = es::borrow(values, shape);
      expect(es::zip(es::sum(a, es::Axis{axis}) + 5, es::fold(
                                                         a, [](auto, auto right) { return right; }, es::Axis{axis})),
             wanted);
    }
  }
}

TEST_CASE("floating sums are blocked, so that 2^25 ones add up exactly" * doctest::test_suite("large")) {
  static constexpr std::int64_t count = 1 << 25;
  on_each(compiled_configurations(), [](const es::Engine& engine) {
    CHECK(engine.run(es::sum(es::fill(count, 1.F))) == 0x1p25F);
    CHECK(engine.run(es::last(es::scan(es::fill(count, 1.F), std::plus{}))) == 0x1p25F);
    CHECK(engine.run(es::generate(1, [](es::Index i) { return es::sum(es::fill(i + count, 1.F)); }))[0] == 0x1p25F);
  });
  CHECK(es::run(es::sum(es::fill({count, 12}, 1.F), es::Axis{0}))[11] == 0x1p25F);
}

TEST_CASE("folds of a product that is not stored") {
  constexpr std::size_t m = 37;
  constexpr std::size_t n = 45;
  for (const std::size_t k : {0, 3, 50}) {
    const Ints a = random_ints(static_cast<std::int64_t>(m * k), -9, 9, 1);
    const Ints b = random_ints(static_cast<std::int64_t>(n * k), -9, 9, 2);
    Ints by_row(m, INT32_MIN);
    Ints by_column(n);
    for (std::size_t cell = 0; cell < m * n; ++cell) {
      int dot = 7;
      for (std::size_t at = 0; at < k; ++at) dot += a[(cell / n * k) + at] * b[(cell % n * k) + at];
      by_row[cell / n] = std::max(by_row[cell / n], dot);
      by_column[cell % n] += dot * dot;
    }
    const auto left = es::reshape(es::use(a), {m, k});
    const auto right = es::reshape(es::use(b), {n, k});
    const auto product = es::inner_product(left, right, 7, std::plus{}, std::multiplies{});
    expect(es::maximum(product, es::Axis{1}), by_row);
    expect(es::sum(product * product, es::Axis{0}), by_column);
    expect(es::maximum(es::matmul(left, es::transpose(right)) + 7, es::Axis{1}), by_row);
  }
}

TEST_CASE("inner_product combines rows with rows, and matmul rows with columns") {
  const auto a = es::use(Ints{1, 2, 3, 4, 5, 6}, {2, 3});
  const auto b = es::use(Ints{1, 0, 1, 0, 2, 0}, {2, 3});
  expect(es::inner_product(a, b, 100, std::plus{}, std::multiplies{}), {104, 104, 110, 110}, {2, 2});
  expect(es::inner_product(a, b, 100, es::min, std::plus{}), {2, 1, 5, 4});
  expect(es::matmul(es::transpose(a), b), {1, 8, 1, 2, 10, 2, 3, 12, 3}, {3, 3});
  expect(es::matmul(a, es::use({1, 1, 1})), {6, 15});
  expect(es::argmax(a * b, es::Axis{1}), {2, 1});
}

TEST_CASE("folds down a few long columns agree with plain loops") {
  for (std::int64_t width = 1; width <= 9; ++width) {
    const std::int64_t height = (530000 / width) | 1;
    const Ints values = random_ints(height * width, -999, 999);
    std::vector<std::tuple<int, float>> wanted(static_cast<std::size_t>(width), {5, -1000});
    for (std::size_t k = 0; k < values.size(); ++k) {
      auto& [sum, largest] = wanted[k % wanted.size()];
      sum += values[k];
      largest = std::max(largest, static_cast<float>(values[k]));
    }
    const auto m = es::borrow(values, {height, width});
    const auto add = es::commutative([](auto a, auto b) { return a - -b; });
    const auto program = es::zip(es::fold(m, 5, add, es::Axis{0}), es::maximum(es::cast<float>(m), es::Axis{0}));
    on_each(compiled_configurations(),
            [&](const es::Engine& engine) { CHECK(engine.run(program).to_vector() == wanted); });
  }
}

TEST_CASE("an operator may scan, filter and scatter arrays that depend on its operands") {
  const auto v = es::use({3, 1, 4, 1, 5});
  const auto adding_by = [&](auto add) {
    return es::fold(v, 0, [=](es::Exp<int> a, es::Exp<int> b) { return add(es::vector_of(a, 1000, b)); });
  };
  expect(adding_by([](auto w) { return es::scan(w, std::plus{})[2] - 1000; }), 14);
  expect(adding_by([](auto w) { return es::scan_right(w, std::plus{})[0] - 1000; }), 14);
  expect(adding_by([](auto w) { return es::exclusive_scan(w, w[2], std::plus{})[1]; }), 14);
  expect(adding_by([](auto w) { return es::exclusive_scan_right(w, w[0], std::plus{})[1]; }), 14);
  expect(adding_by([](auto w) { return es::filter(w, [](auto x) { return x < 1000; })[1] + w[0]; }), 14);
  expect(adding_by([](auto w) { return es::scatter(w, es::use({2, 1, 1}), w, std::plus{})[2]; }), 14);
  expect(adding_by([](auto w) { return es::scatter(w, es::use({1, 2, 0}), w)[1] + w[2]; }), 14);
  const auto rolled = [](auto w) {
    return es::sum(es::iterate(2, w, [](es::Vector<int> now) { return es::rotate(now, 1); })) - 1000;
  };
  expect(adding_by(rolled), 14);
}
