// Transposed and strided arrays, and rows that do not fill whole vectors.
#include "support/configurations.hpp"

#include <complex>

namespace {

/// Specialized code takes other paths for short axes, so each result is compared before and after.
template <class T, int R> void expect_specialized_too(const es::Array<T, R>& program, const std::vector<T>& wanted) {
  static const std::vector<Configuration> engines{{"this processor", es::Engine({.specialize_after = 0})},
                                                  {"AVX2", engine_for_cpu("x86-64-v3", {.specialize_after = 0})}};
  on_each(engines, [&](const es::Engine& engine) {
    CHECK((engine.run(program).to_vector() == wanted));
    engine.wait_idle();
    CHECK((engine.run(program).to_vector() == wanted));
  });
}

template <class T> std::vector<T> tabulated(int height, int width, const std::function<int(int, int)>& element) {
  std::vector<T> values;
  for (int k = 0; k < height * width; ++k) values.push_back(static_cast<T>(element(k / width, k % width)));
  return values;
}

int label_of(int row, int column) { return ((row * 31) + (column * 7)) % 101; }

template <class T> void check_transposes(std::initializer_list<std::pair<int, int>> shapes) {
  for (const auto& shape : shapes) {
    const int height = shape.first;
    const int width = shape.second;
    INFO(height, " x ", width);
    const es::Matrix<T> m = es::use(tabulated<T>(width, height, label_of), {width, height});
    expect(es::transpose(m), tabulated<T>(height, width, [](int i, int j) { return label_of(j, i); }));
  }
}

std::pair<int, int> passes_and_copies(const auto& program) {
  const es::Report report = es::Engine().explain(program);
  return {report.kernels(), report.temporaries()};
}

/// A processor without masked loads, which `ESPALIER_CPU` may name, gathers the last vector of every row.
bool gathers(const auto& program) {
  const std::string code = es::Engine().explain(program).llvm_ir();
  return std::getenv("ESPALIER_CPU") == nullptr && code.find("masked.gather") != std::string::npos;
}

} // namespace

TEST_CASE("a transpose is right on both sides of the ends of its squares") {
  check_transposes<float>({{4, 257}, {257, 4}, {3, 400}, {64, 128}, {65, 129}, {131, 63}});
  check_transposes<std::uint8_t>({{16, 65}, {15, 99}, {66, 257}});
  check_transposes<std::complex<double>>({{67, 130}});
}

TEST_CASE("a map turns several inputs at once, beside others that it reads in order") {
  const auto a = es::use(tabulated<std::int16_t>(70, 3 * 131, label_of), {70, 3, 131});
  const auto b = es::use(tabulated<int>(131, 3 * 70, label_of), {131, 3, 70});
  const auto mixed =
      es::cast<int>(es::transpose(a)) - es::reverse(es::transpose(es::materialize(a * 2)), es::Axis{0}) + b;
  expect_specialized_too(mixed, tabulated<int>(131, 3 * 70, [](int i, int rest) {
                           const int first = rest / 70 * 131;
                           return label_of(rest % 70, first + i) - (2 * label_of(rest % 70, first + 130 - i)) +
                                  label_of(i, rest);
                         }));
}

TEST_CASE("a fold of a column-major matrix walks in the order of memory, and keeps the order of its operands") {
  constexpr int height = 70;
  constexpr int width = 45;
  const Ints data = tabulated<int>(width, height, [](int j, int i) { return (i * 1000) + j; });
  const es::Matrix<int> m = es::borrow(es::column_major(data.data(), {height, width}));
  const auto second = [](auto /*left*/, auto right) { return right; };
  expect(es::fold(m, second, es::Axis{1}),
         tabulated<int>(height, 1, [](int i, int) { return (i * 1000) + width - 1; }));
  expect(es::fold(m, second, es::Axis{0}),
         tabulated<int>(1, width, [](int, int j) { return ((height - 1) * 1000) + j; }));
  const auto last_black = [](auto left, auto right) { return es::cond((right / 1000 + right) % 2 == 1, right, left); };
  expect(es::fold(es::take(m, 44, es::Axis{1}), last_black), 69042);
  expect(es::argmax(m % 1000 == 7 || m / 1000 == 1), 7);
  for (const es::Axis axis : {es::Axis{0}, es::Axis{1}}) {
    CHECK(passes_and_copies(es::sum(m * m, axis)) == std::pair(1, 0));
    CHECK(!gathers(es::sum(m * m, axis)));
  }
  CHECK(!gathers(es::sum(m)));
  CHECK(!gathers(es::matmul(m, es::iota<int>(width))));
}

TEST_CASE("what would read a column-major matrix across memory gets one copy of it") {
  const Ints data(2000);
  const es::Matrix<int> m = es::borrow(es::column_major(data.data(), {50, 40}));
  const auto beside = [](auto at) { return at(-1, 0) + at(0, 1); };
  CHECK(passes_and_copies(m * 2) == std::pair(1, 0));
  CHECK(!gathers(m * 2));
  CHECK(passes_and_copies(es::scan(m, std::plus{})) == std::pair(2, 1));
  CHECK(passes_and_copies(es::stencil(m, es::boundary::clamp, beside) + m) == std::pair(2, 1));
  CHECK(passes_and_copies(es::matmul(es::use(data, {40, 50}), m)) == std::pair(1, 0)); // A contraction packs it.
  const auto few = es::use({3, 9});
  CHECK(passes_and_copies(es::map(few, [&](auto k) { return m(k, k); })) == std::pair(1, 0));
}

TEST_CASE("short rows of any width are mapped whole") {
  for (const int width : {3, 9, 37}) {
    INFO("width ", width);
    constexpr int height = 43;
    const auto m = es::use(tabulated<std::uint8_t>(height, width, label_of), {height, width});
    const auto shifted = m + es::replicate(es::iota<std::uint8_t>(width), height, es::Axis{0});
    expect_specialized_too(shifted,
                           tabulated<std::uint8_t>(height, width, [](int i, int j) { return label_of(i, j) + j; }));
    expect_specialized_too(es::reverse(es::cast<float>(m), es::Axis{1}),
                           tabulated<float>(height, width, [&](int i, int j) { return label_of(i, width - 1 - j); }));
  }
}

TEST_CASE("a transposed map compiles one kernel" * doctest::skip(tests_ranks())) {
  const es::Engine engine({.specialize = false, .disk_cache = false});
  const std::vector<float> ones(std::size_t{256} * 256, 1);
  engine.run(es::transpose(es::borrow(ones, {256, 256})) + 1.F);
  CHECK(engine.stats().kernel_compilations == 1);
}
