// Memory with any strides, unaligned or overlapping, as an input and as a destination.
#include "support/configurations.hpp"

#include <cstring>
#include <numeric>

namespace {

Ints counting(int count) {
  Ints numbers(static_cast<std::size_t>(count));
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

template <class T> void check_unaligned(std::size_t count) {
  std::vector<T> values(count);
  for (std::size_t k = 0; k < count; ++k) values[k] = static_cast<T>(static_cast<int>(k * 37 % 1000) - 300);
  std::vector<char> bytes((count * sizeof(T)) + 1);
  std::memcpy(&bytes[1], values.data(), count * sizeof(T));
  const es::View view(reinterpret_cast<T*>(&bytes[1]), {count}, {1});
  expect(es::borrow(view), values);
  on_each([&](const es::Engine& engine) {
    std::vector<char> out(bytes.size());
    const std::span destination(reinterpret_cast<T*>(&out[1]), count);
    engine.compile([](es::Vector<T> v) { return v * 1; }).into(destination, std::span(view.data, count));
    CHECK(out == bytes);
  });
}

} // namespace

TEST_CASE("a view has any strides, and is read when the program runs") {
  Ints data = counting(12);
  const auto columns = es::borrow(es::column_major(data.data(), {3, 4}));
  expect(columns, {0, 3, 6, 9, 1, 4, 7, 10, 2, 5, 8, 11}, {3, 4});
  expect(es::borrow(&data[5], {2, 2}, {4, 1}), {5, 6, 9, 10});
  expect(es::borrow(&data[11], {4}, {-3}), {11, 8, 5, 2});
  expect(es::borrow(&data[8], {3, 2}, {-4, 2}), {8, 10, 4, 6, 0, 2});
  expect(es::borrow(data.data(), {2, 3}, {0, 1}), {0, 1, 2, 0, 1, 2});
  expect(es::sum(es::borrow(data.data(), {4, 3}, {1, 1}), es::Axis{1}), {3, 6, 9, 12});
  expect(es::borrow(&data[7], Longs{}, Longs{}), {7});
  expect(es::borrow(static_cast<int*>(nullptr), {3, 0}, {5, -7}), {}, {3, 0});
  const auto copy = es::use(es::column_major(data.data(), {2, 2}));
  data[3] = 100;
  expect(columns(0, 1), 100);
  expect(copy, {0, 2, 1, 3});
}

TEST_CASE("a view fuses into its reader") {
  const Ints data = counting(90000);
  const auto block = es::borrow(&data[301], {200, 100}, {300, 1});
  const es::Engine engine;
  CHECK(engine.explain(es::sum(block * block)).kernels() == 1);
  // A processor without masked loads, which `ESPALIER_CPU` may name, gathers the last vector of every row.
  if (std::getenv("ESPALIER_CPU") == nullptr)
    CHECK(engine.explain(es::sum(block)).llvm_ir().find("masked.gather") == std::string::npos);
  expect(es::sum(es::cast<std::int64_t>(block)), (20000 * 301) + (100 * 300 * 19900) + (200 * 4950));
}

TEST_CASE("views of any sizes and pitches compile at most three times") {
  const Ints data = counting(10000);
  const es::Engine engine({.disk_cache = false});
  for (int k = 10; k < 40; ++k)
    CHECK(engine.run(es::maximum(es::borrow(data.data(), {k, k}, {2 * k, 1}))) == (k - 1) * (2 * k + 1));
  CHECK(engine.stats().compilations <= 3);
}

TEST_CASE("an impossible view is refused") {
  const int one = 1;
  const auto refuses = [&](const int* data, const Longs& shape, const Longs& strides, const char* text) {
    CHECK(problem_with_error<es::ShapeError>([&] { es::borrow(data, shape, strides); }, text) == "");
  };
  refuses(&one, {2, -1}, {1, 1}, "borrow: the extent -1 in the shape [2, -1] is negative");
  refuses(&one, {2, 2}, {1}, "needs one stride for each axis");
  refuses(&one, {3}, {INT64_MIN}, "spans more memory");
  refuses(&one, {1 << 30, 1 << 30}, {1 << 30, 1}, "spans more memory");
  refuses(nullptr, {1}, {1}, "null pointer");
  refuses(&one, Longs(33, 1), Longs(33, 1), "rank 33");
}

TEST_CASE("a compiled function reads and writes views, and is traced once") {
  on_each([](const es::Engine& engine) {
    int traces = 0;
    const auto add = engine.compile([&](es::Matrix<int> a, es::Matrix<int> b) { return ++traces, a + 10 * b; });
    const Ints data = counting(12);
    const auto columns = es::column_major(data.data(), {2, 3});
    const es::View block(&data[1], {2, 3}, {4, 1});
    CHECK(add(columns, block).to_vector() == Ints{10, 22, 34, 51, 63, 75});
    CHECK(add(es::borrow(block), es::borrow(columns)).to_vector() == Ints{1, 22, 43, 15, 36, 57});
    Ints out(8, -1);
    add.into(es::column_major(out.data(), {2, 3}), columns, block);
    CHECK(out == Ints{10, 51, 22, 63, 34, 75, -1, -1});
    out.assign(8, -1);
    add.into(es::View(&out[4], {2, 3}, {-4, 1}), columns, block);
    CHECK(out == Ints{51, 63, 75, -1, 10, 22, 34, -1});
    CHECK(traces == 1);
    CHECK(problem_with_error<es::ShapeError>([&] { add.into(es::column_major(out.data(), {3, 2}), columns, block); },
                                             "the shape [2, 3], but the destination has the shape [3, 2]") == "");
  });
}

TEST_CASE("column-major data passes through a compiled function without an array of its own") {
  const es::Engine engine({.threads = 2});
  const auto twice = engine.compile([](es::Matrix<int> a) { return a * 2; });
  const Ints data = counting(60000);
  Ints out(data.size());
  twice.into(es::column_major(out.data(), {200, 300}), es::column_major(data.data(), {200, 300}));
  twice.into(es::column_major(out.data(), {100, 300}), es::borrow(data.data(), {100, 300}, {1, 200}));
  CHECK(out[100] == 400);
  CHECK(out[59999] == 119998);
  CHECK(engine.stats().peak_bytes < 1000);
}

TEST_CASE("complex numbers and tuples have strides too") {
  using Complex = std::complex<double>;
  const std::vector<Complex> values{{1, 2}, {3, 4}, {5, 6}, {7, 8}};
  expect(es::borrow(&values[3], {2}, {-2}), {{7, 8}, {3, 4}});
  on_each([&](const es::Engine& engine) {
    std::vector<Complex> out(4);
    const auto conjugate = engine.compile([](es::Matrix<Complex> m) { return es::conj(m); });
    conjugate.into(es::column_major(out.data(), {2, 2}), es::borrow(values, {2, 2}));
    CHECK(out == std::vector<Complex>{{1, -2}, {5, -6}, {3, -4}, {7, -8}});
    conjugate.into(es::View(&out[3], {1, 2}, {1, -3}), es::View(values.data(), {1, 2}, {0, 2}));
    CHECK(out == std::vector<Complex>{{5, -6}, {5, -6}, {3, -4}, {1, -2}});
  });
  const std::vector<std::tuple<char, float>> pairs{{1, 0.5F}, {2, 1.5F}, {3, 2.5F}};
  expect(es::borrow(&pairs[2], {2}, {-2}), {{3, 2.5F}, {1, 0.5F}});
}

TEST_CASE("unaligned memory is read and written") {
  check_unaligned<std::int16_t>(77);
  check_unaligned<float>(1001);
  check_unaligned<double>(33);
}

TEST_CASE("a destination may overlap the arguments, and itself") {
  on_each([](const es::Engine& engine) {
    const auto next = engine.compile([](es::Matrix<int> m) { return m + 100; });
    Ints data = counting(4);
    next.into(es::column_major(data.data(), {2, 2}), es::borrow(data, {2, 2}));
    CHECK(data == Ints{100, 102, 101, 103});
    data = counting(5);
    next.into(es::View(&data[1], {1, 4}, {0, 1}), es::View(data.data(), {1, 4}, {0, 1}));
    CHECK(data == Ints{0, 100, 101, 102, 103});
    next.into(es::View(data.data(), {2, 2}, {1, 1}), es::iota<int>({2, 2}));
    CHECK(data == Ints{100, 102, 103, 102, 103});
  });
}

TEST_CASE("a view may be of a GPU's memory") {
  on_each([](const es::Engine& engine) {
    const auto owner = gpu().run(es::iota<int>(6));
    auto* const memory = const_cast<int*>(owner.device_data());
    const auto columns = es::column_major(memory, {2, 3}).in_device_memory();
    CHECK(engine.run(es::borrow(columns)).to_vector() == Ints{0, 2, 4, 1, 3, 5});
    engine.compile([](es::Matrix<int> m) { return es::sum(m, es::Axis{0}); })
        .into(es::View(memory + 1, {3}, {2}).in_device_memory(), columns);
    CHECK(engine.run(es::borrow(es::DeviceSpan(memory, 6))).to_vector() == Ints{0, 1, 2, 5, 4, 9});
  });
}
