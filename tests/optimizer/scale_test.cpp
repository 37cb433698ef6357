// Large arrays and long programs.
#include "support/configurations.hpp"

#include <sys/mman.h>

namespace {

constexpr std::int64_t beyond_32_bits = (std::int64_t{1} << 32) + 1000;

es::Vector<std::uint32_t> squared_and_added(es::Vector<std::uint32_t> x, int times) {
  for (int k = 0; k < times; ++k) x = x * x + x;
  return x;
}

es::Vector<int> sum_of_inputs(int count) {
  es::Vector<int> total = es::fill(3, 0);
  for (int k = 0; k < count; ++k) total = total + es::use({k, 1, -k});
  return total;
}

} // namespace

TEST_CASE("a fold spans more than 2^32 generated elements" * doctest::test_suite("large")) {
  const auto [total, last] = es::run(es::sum(es::iota(beyond_32_bits) & 7), es::maximum(es::iota(beyond_32_bits)));
  CHECK(total == beyond_32_bits / 8 * 28);
  CHECK(last == beyond_32_bits - 1);
}

TEST_CASE("an input has more than 2^32 elements") {
  // Untouched pages read as zeros, and take no memory.
  const auto size = static_cast<std::size_t>(beyond_32_bits);
  void* memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  REQUIRE(memory != MAP_FAILED);
  madvise(memory, size, MADV_HUGEPAGE);
  const std::span bytes(static_cast<std::uint8_t*>(memory), size);
  bytes[5] = 1;
  bytes[size - 3] = 9;
  const auto v = es::borrow(bytes);
  const auto [total, ends] = es::run(es::sum(v), es::gather(v, es::vector_of(5, v.size() - 3)));
  CHECK(total == 10);
  CHECK(ends.to_vector() == std::vector<std::uint8_t>{1, 9});
  munmap(memory, size);
}

TEST_CASE("a result has more than 2^32 bytes" * doctest::test_suite("large")) {
  constexpr std::int64_t count = beyond_32_bits / 8;
  const es::Engine engine;
  const es::Tensor<std::int64_t, 1> running = engine.run(es::scan(es::iota(count), std::plus{}));
  for (const std::int64_t k : {std::int64_t{9}, count / 2, count - 126, count - 1})
    CHECK(running[k] == k * (k + 1) / 2);
  CHECK(engine.run(es::argmax(es::use(running))) == count - 1);
}

TEST_CASE("feeding results back pins no memory" * doctest::test_suite("large")) {
  constexpr std::int64_t count = 16 << 20;
  const es::Engine engine;
  es::Tensor<int, 1> t = engine.run(es::fill(count, 0));
  for (int round = 0; round < 1000; ++round) t = engine.run(es::use(t) + 1);
  CHECK(t[count - 1] == 1000);
  CHECK(engine.stats().peak_bytes <= 3 * count * sizeof(int));
}

TEST_CASE("a thousand inputs add up, in code of linear size" * doctest::test_suite("large")) {
  expect(sum_of_inputs(1000), {499500, 1000, -499500});
  CHECK(es::explain(sum_of_inputs(1000)).llvm_ir().size() < 5 * es::explain(sum_of_inputs(250)).llvm_ir().size());
}

TEST_CASE("a value that is used twice at each of 200 steps is computed once") {
  std::uint32_t wanted = 3;
  for (int k = 0; k < 200; ++k) wanted = (wanted * wanted) + wanted;
  const auto x = es::use({3U});
  expect(squared_and_added(x, 200), {wanted});
  CHECK(es::explain(squared_and_added(x, 200)).llvm_ir().size() <
        5 * es::explain(squared_and_added(x, 50)).llvm_ir().size());
}

TEST_CASE("fifty shifted sums in a row stay linear") {
  const auto smoothed = [](int times) {
    es::Vector<std::uint64_t> v = es::use(std::vector<std::uint64_t>(9, 1));
    for (int k = 0; k < times; ++k) v = es::rotate(v, 1) + es::rotate(v, -1);
    return v;
  };
  expect(smoothed(50), std::vector(9, std::uint64_t{1} << 50));
  CHECK(es::explain(smoothed(200)).llvm_ir().size() < 5 * es::explain(smoothed(50)).llvm_ir().size());
}

TEST_CASE("nothing recurses over a chain of a million nodes") {
  const es::Exp<int> step = es::use({3})[0];
  es::Exp<int> x = 0;
  for (int k = 0; k < ESPALIER_LONGEST_CHAIN; ++k) x = x + step;
  for (const es::Target target : {es::Target::interpreter, es::Target::cpu})
    CHECK(es::Engine({.target = target}).run(x) == 3 * ESPALIER_LONGEST_CHAIN);
}

TEST_CASE("a long chain of arrays is cut into kernels that share their code") {
  const auto step = es::use({1, 2});
  es::Vector<int> x = step;
  for (int k = 1; k < ESPALIER_LONGEST_CHAIN / 50; ++k) x = x + step;
  CHECK(es::run(x).to_vector() == Ints{ESPALIER_LONGEST_CHAIN / 50, ESPALIER_LONGEST_CHAIN / 25});
}

TEST_CASE("a long chain of filters stores a few vectors, and no mask for each filter") {
  constexpr int filters = 100;
  es::Vector<int> rest = es::iota<int>(2 * filters);
  Ints odd;
  for (int k = 0; k < filters; ++k) {
    rest = es::filter(rest + 1, [k](auto x) { return x != (3 * k) + 1; });
    odd.push_back((2 * k) + 1 + filters);
  }
  expect(rest, odd);
  const es::Report report = es::explain(rest);
  CHECK(report.kernels() < filters / 8);
  CHECK(report.temporaries() < filters / 8);
}

TEST_CASE("functions nest 64 deep, and no deeper") {
  const std::function<es::Exp<int>(es::Exp<int>, int)> nested = [&](es::Exp<int> x, int depth) {
    return depth == 0 ? x + 1 : es::iterate(1, x, [&](es::Exp<int> inner) { return nested(inner, depth - 1); });
  };
  expect(nested(5, 64), 6);
  expect_error<es::Error>(nested(5, 65), "nested more than 64 deep");
}
