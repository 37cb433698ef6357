// Where data lives, device pointers, and the choice of a target.
#include "support/configurations.hpp"

#include <thread>

namespace {

/// Stands for memory that a user has allocated, which is there while `owner` lives.
template <class T> es::DeviceSpan<T> span_of(const es::Tensor<T, 1>& owner) {
  return {const_cast<T*>(owner.device_data()), owner.size()};
}

es::Vector<float> heavy(es::Vector<float> x) {
  for (int k = 0; k < 400; ++k) x = (x * x) + 0.125;
  return x;
}

} // namespace

TEST_CASE("a result stays on the GPU, and every engine can read it") {
  const es::Tensor<int, 1> squares = gpu().run(es::iota<int>(4) * es::iota<int>(4));
  CHECK(squares.on_device());
  expect(es::use(squares) + 1, {1, 2, 5, 10});
  expect(es::update(es::use(squares), 0, 7), {7, 1, 4, 9});
  CHECK(squares.to_vector() == Ints{0, 1, 4, 9});
  CHECK(gpu().run(es::use({1, 2})).on_device());
  CHECK(problem_with_error<es::DeviceError>([] { (void)es::run(es::iota(2)).device_data(); }, "is on the host") == "");
}

TEST_CASE("a row of a result may start at any address") {
  const auto rows = gpu().run(es::rows(es::reshape(es::iota<int>(3 * 1001), {3, 1001})));
  expect(es::sum(es::use(rows[1]) - es::iota<int>(1001)), 1001 * 1001);
}

TEST_CASE("a device pointer is borrowed, and read when the program runs") {
  const auto owner = gpu().run(es::iota<int>(6));
  const es::DeviceSpan span = span_of(owner);
  const auto sums = es::sum(es::borrow(span, {2, 3}), es::Axis{1});
  expect(sums, {3, 12});
  const es::Tensor<int, 1> copy = gpu().run(es::borrow(span));
  gpu().compile([](es::Vector<int> v) { return es::reverse(v); }).into(span, span);
  expect(sums, {12, 3});
  CHECK(copy.to_vector() == Ints{0, 1, 2, 3, 4, 5});
  expect(es::borrow(es::DeviceSpan(owner.device_data() + 1, 2)) * 2, {8, 6});
}

TEST_CASE("every engine writes into the GPU's memory and the host's") {
  using Complex = std::complex<float>;
  on_each([](const es::Engine& engine) {
    const auto owner = gpu().run(es::fill(3, Complex()));
    const auto twice = engine.compile([](es::Vector<Complex> v) { return v + v; });
    std::vector<Complex> values{{1, 2}, {3, 4}, {5, 6}};
    twice.into(span_of(owner), values);
    twice.into(values, span_of(owner));
    CHECK(values == std::vector<Complex>{{4, 8}, {12, 16}, {20, 24}});
  });
}

TEST_CASE("a span that is not the GPU's memory is refused") {
  Ints host(4);
  expect_error<es::DeviceError>(es::borrow(es::DeviceSpan(host.data(), 4)) + 1,
                                "not all memory that CUDA has allocated");
  const auto copy = gpu().compile([](es::Vector<int> v) { return v + 0; });
  CHECK_THROWS_AS(copy.into(es::DeviceSpan(host.data(), 4), host), es::DeviceError);
  CHECK_THROWS_AS(es::borrow(es::DeviceSpan(host.data(), -1)), es::ShapeError);
  CHECK_THROWS_AS(es::borrow(es::DeviceSpan(std::bit_cast<int*>(std::uintptr_t{6}), 1)), es::DeviceError);
  expect(es::borrow(es::DeviceSpan(static_cast<int*>(nullptr), 0)) + 1, {});
}

TEST_CASE("threads share an engine and a result") {
  const auto shared = gpu().run(es::iota(1000));
  Longs sums(4);
  {
    std::vector<std::jthread> threads;
    for (std::int64_t k = 0; std::int64_t& sum : sums)
      threads.emplace_back([&, factor = k++] { sum = gpu().run(es::sum(es::use(shared) * factor)) + shared[factor]; });
  }
  CHECK(sums == Longs{0, 499501, 999002, 1498503});
}

TEST_CASE("automatic takes the GPU for data that is there, and for much work per byte") {
  const es::Engine automatic({.target = es::Target::automatic});
  const auto large = es::use(std::vector<float>(40000));
  const auto resident = es::use(gpu().run(es::fill(3, 1.F)));
  const auto check_choice = [&](const es::Vector<float>& program, es::Target target, const char* reason) {
    const es::Report report = automatic.explain(program);
    INFO(report.text());
    CHECK(report.target() == target);
    CHECK(report.reason().find(reason) != std::string::npos);
    CHECK(report.text().find(report.reason()) != std::string::npos);
    CHECK(automatic.run(program).on_device() == (target == es::Target::cuda));
  };
  check_choice(large + 1, es::Target::cpu, "operations for each byte");
  check_choice(heavy(es::use({0.F})), es::Target::cpu, "operations for each byte");
  check_choice(heavy(large), es::Target::cuda, "operations for each byte");
  const auto crowded = es::scatter(es::fill(4, 1.F), es::iota(1 << 22) % 4, 1.F, std::multiplies{});
  check_choice(crowded, es::Target::cpu, "operations for each byte");
  check_choice(resident + 1, es::Target::cuda, "on the GPU already");
}

TEST_CASE("a report is one PTX module") {
  const auto v = es::use({1.F, 2.F});
  const std::string ptx = gpu().explain(v / es::maximum(v)).assembly();
  CHECK(ptx.find(".version") == ptx.rfind(".version"));
  CHECK(ptx.find(".entry kernel0(") != std::string::npos);
  CHECK(ptx.find(".entry kernel1(") != std::string::npos);
}

TEST_CASE("two threads write into the interleaved elements of one array on the GPU") {
  constexpr int count = 2000;
  constexpr int rounds = 50;
  const auto owner = gpu().run(es::fill(2 * count, 0));
  const auto next = es::compile([](es::Vector<int> v) { return v + 1; });
  {
    std::vector<std::jthread> threads;
    for (int first = 0; first < 2; ++first) {
      threads.emplace_back([&, first] {
        const auto half = es::View(span_of(owner).data + first, {count}, {2}).in_device_memory();
        for (int round = 0; round < rounds; ++round) next.into(half, half);
      });
    }
  }
  CHECK(es::run(es::borrow(span_of(owner))).to_vector() == Ints(std::size_t{2} * count, rounds));
}

TEST_CASE("a view on the GPU is written as plain loops would write it, whatever its strides") {
  const auto copy = es::compile([](es::Array<int, 3> a) { return a + 1; });
  const auto values = es::run(es::iota<int>({2, 3, 4}));
  for (const Longs& strides :
       {Longs{40, 10, 2}, {24, 8, 2}, {40, 5, 1}, {-40, 1, -9}, {1, 30, 7}, {0, 9, 2}, {5, 2, 1}, {6, 4, 10}}) {
    const auto owner = gpu().run(es::fill(200, -1));
    copy.into(es::View(span_of(owner).data + 100, Longs{2, 3, 4}, strides).in_device_memory(), values);
    Ints wanted(200, -1);
    for (int k = 0; k < 24; ++k)
      wanted[static_cast<std::size_t>(100 + (k / 12 * strides[0]) + (k / 4 % 3 * strides[1]) + (k % 4 * strides[2]))] =
          k + 1;
    CHECK(es::run(es::borrow(span_of(owner))).to_vector() == wanted);
  }
}
