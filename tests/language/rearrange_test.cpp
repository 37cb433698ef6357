#include "support/configurations.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <numeric>
#include <utility>

namespace {

constexpr es::Axis down{0};
constexpr es::Axis across{1};

es::Matrix<int> two_by_three() { return es::use(Ints{1, 2, 3, 4, 5, 6}, {2, 3}); }

} // namespace

TEST_CASE("replicate, reshape and transpose") {
  expect(es::replicate(es::use({1, 2}), 3), {1, 2, 1, 2, 1, 2}, {3, 2});
  expect(es::replicate(es::use({1, 2}), 3, es::Axis{-1}), {1, 1, 1, 2, 2, 2}, {2, 3});
  expect(es::transpose(two_by_three()), {1, 4, 2, 5, 3, 6}, {3, 2});
  expect(es::reshape(two_by_three(), {3, 2}), {1, 2, 3, 4, 5, 6}, {3, 2});
  expect(es::flatten(es::transpose(two_by_three())) * 2, {2, 8, 4, 10, 6, 12});
  expect(es::sum(es::reshape(es::iota(6), {3, 2}), across), {1, 5, 9});
}

TEST_CASE("reverse and rotate agree with the standard algorithms") {
  for (const std::int64_t size : awkward_sizes()) {
    Ints values = random_ints(size, 0, 99);
    const auto v = es::use(values);
    std::ranges::reverse(values);
    if (size > 0) std::ranges::rotate(values, values.end() - (5 % size));
    expect(es::rotate(es::reverse(v), 5), values);
  }
  expect(es::rotate(two_by_three(), -4, across), {2, 3, 1, 5, 6, 4});
  expect(es::rotate(es::use({1, 2, 3}), INT64_MIN), {3, 1, 2});
  expect(es::reverse(two_by_three(), down), {4, 5, 6, 1, 2, 3});
}

TEST_CASE("take, drop and slice clamp their bounds") {
  const auto v = es::use({1, 2, 3, 4});
  expect(es::take(v, 9), {1, 2, 3, 4});
  expect(es::take(v, v.size() - 5), {});
  expect(es::drop(v, 3), {4});
  expect(es::drop(v, es::Index{-3}), {1, 2, 3, 4});
  expect(es::slice(v, -2, 2), {1, 2});
  expect(es::slice(v, 0, -v[0]), {});
  expect(es::slice(v, 3, 1), {});
  expect(es::slice(two_by_three(), 1, 7, across), {2, 3, 5, 6}, {2, 2});
}

TEST_CASE("a negative C++ number as an end or a count raises, unless the axis is empty") {
  const auto v = es::iota(5);
  expect_error<es::ShapeError>(es::slice(v, 1, -1),
                               "slice: -1 is negative, and does not count from the end of this axis of extent 5");
  expect_error<es::ShapeError>(es::take(v, std::int8_t{-2}).size(), "take: -2 is negative");
  expect_error<es::ShapeError>(es::sum(es::drop(v, INT64_MIN)), "drop: -9223372036854775808 is negative");
  expect_error<es::ShapeError>(es::take(es::iota({0, 3}), -1, across), "subtract from a.extent(1)");
  expect(es::take(es::iota(0), -1), {});
  expect(es::drop(es::iota({3, 0}), -1, across), {}, {3, 0});
  expect(es::cond(v[0] > 0, es::take(v, -1), v), {0, 1, 2, 3, 4});

  const auto but_last = [](auto row) { return es::take(row, -1); };
  expect(es::map(es::use(std::vector<Ints>{{}, {}}), but_last), {{}, {}});
  expect_error<es::ShapeError>(es::map(es::use(std::vector<Ints>{{}, {1, 2}}), but_last), "of extent 2");
  expect_error<es::ShapeError>(es::drop(es::use(std::vector<Ints>{{}, {1, 2}, {3}}), -1), "of extent 3");
  expect_error<es::ShapeError>(es::iterate(2, v, but_last), "of extent 5");
}

TEST_CASE("a std::array or a std::vector of any integers is the shape of data") {
  const Ints values{1, 2, 3, 4, 5, 6};
  const es::Matrix<int> used = es::use(values, std::array{2, 3});
  const es::Matrix<int> borrowed = es::borrow(values, std::array<std::size_t, 2>{3, 2});
  const es::Matrix<int> strided = es::borrow(values.data(), std::array<std::size_t, 2>{2, 3}, std::array{1, 2});
  const es::Matrix<int> viewed = es::borrow(es::View(values.data(), std::array{2, 1}, std::array{3, 1}));
  const es::Matrix<int> by_columns = es::borrow(es::column_major(values.data(), std::array{3, 2}));
  expect(used, values, {2, 3});
  expect(borrowed, values, {3, 2});
  expect(strided, {1, 3, 5, 2, 4, 6}, {2, 3});
  expect(viewed, {1, 4}, {2, 1});
  expect(by_columns, {1, 4, 2, 5, 3, 6}, {3, 2});
  expect(es::use(values, std::vector<std::size_t>{1, 2, 3}), values, {1, 2, 3});
  CHECK(problem_with_error<es::ShapeError>([&] { es::use(values, std::array{2, 2}); }, "needs 4 elements") == "");
}

TEST_CASE("concat joins on any axis, and either side may be empty") {
  expect(es::concat(es::iota(20), es::use({7}))[20], 7);
  expect(es::concat(es::use(Ints{}), es::use({1, 2})), {1, 2});
  expect(es::concat(two_by_three(), es::fill({2, 1}, 0), across), {1, 2, 3, 0, 4, 5, 6, 0});
  const std::vector<std::uint8_t> bytes(100, 1);
  expect(es::sum(es::concat(es::borrow(bytes), es::borrow(bytes) * 2)), 300);
}

TEST_CASE("small elements are gathered from any address") {
  std::vector<std::int8_t> bytes(300);
  std::vector<std::int16_t> halves(300);
  std::iota(bytes.begin(), bytes.end(), -128);
  std::iota(halves.begin(), halves.end(), -150);
  const Ints places = random_ints(100, 0, 290);
  const auto check = [&]<class T>(std::span<const T> part) {
    std::vector<T> wanted;
    for (const int place : places) wanted.push_back(part[static_cast<std::size_t>(place)]);
    expect(es::gather(es::borrow(part), es::use(places)), wanted);
  };
  for (std::size_t skew = 0; skew < 4; ++skew) {
    check(std::span(std::as_const(bytes)).subspan(skew));
    check(std::span(std::as_const(halves)).subspan(skew));
  }
}

TEST_CASE("an index of 32 bits that overflows does not read on in order") {
  const auto v = es::materialize(es::iota<int>(64));
  const auto at = [&](es::Index i) { return es::gather_or(v, es::cast<int>(i + (INT64_C(1) << 32)) - 20, -1); };
  Ints wanted(64, -1);
  std::iota(wanted.begin() + 20, wanted.end(), 0);
  expect(es::generate(64, at), wanted);
  const auto past = [&](es::Index i) {
    return es::gather_or(v, es::cast<std::int64_t>(es::cast<int>(i) + (INT32_MAX - 5)) - (INT32_MAX - 5), -1);
  };
  wanted = {0, 1, 2, 3, 4, 5};
  wanted.resize(64, -1);
  expect(es::generate(64, past), wanted);
}

TEST_CASE("gathers take any integer type, and elements or rows") {
  const auto v = es::use({10.F, 20.F, 30.F});
  expect(es::gather(v, es::use(std::vector<std::uint8_t>{2, 0, 2, 1}, {2, 2})), {30, 10, 30, 20}, {2, 2});
  expect(es::gather_or(v, es::use({-1, 1, 3}), 0), {0, 20, 0});
  expect(es::map(es::use({-1, 1, 3}), [&](const es::Exp<int>& k) { return es::gather_or(v, k, es::cast<float>(k)); }),
         {-1, 20, 3});
  expect(es::gather_or(es::use(Ints{}), es::iota(20), 4), Ints(20, 4));
  expect(es::select_rows(two_by_three(), es::use({1, 1, 0})), {4, 5, 6, 4, 5, 6, 1, 2, 3}, {3, 3});
  expect(es::backpermute(two_by_three(), 2, [](es::Index i) { return std::tuple{i, i + 1}; }), {2, 6});
  expect(es::head(v) + es::last(v), 40);
}

TEST_CASE_TEMPLATE("strided reads stay inside their array", T, int, double) {
  // Each array ends just before unreadable memory, so that reading past its end crashes.
  constexpr std::size_t half = 1 << 16;
  void* memory = mmap(nullptr, 2 * half, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  REQUIRE(memory != MAP_FAILED);
  const std::span readable(static_cast<T*>(memory), half / sizeof(T));
  REQUIRE(mprotect(readable.data() + readable.size(), half, PROT_NONE) == 0);
  std::iota(readable.begin(), readable.end(), 0);
  for (const int stride : {2, 3, 4, 7, 8, 9}) {
    const std::span<const T> values = readable.last(static_cast<std::size_t>(63 * stride) + 1);
    std::vector<T> wanted;
    for (std::size_t k = 0; k < values.size(); k += static_cast<std::size_t>(stride)) wanted.push_back(values[k]);
    const auto v = es::borrow(values);
    const auto every = es::generate(64, [&](es::Index i) { return v[i * stride]; });
    const auto beyond =
        es::generate(80, [&](es::Index i) { return es::cond(i * stride < v.size(), v[i * stride], T{-1}); });
    for (const es::Engine& engine : {es::Engine(), engine_for_cpu("x86-64-v3", {})}) {
      CHECK(engine.run(every).to_vector() == wanted);
      CHECK(engine.run(es::take(es::drop(beyond, 3), 61)).to_vector() == std::vector(wanted.begin() + 3, wanted.end()));
      CHECK(engine.run(es::sum(es::cast<int>(es::drop(beyond, 3) < 0))) == 16);
    }
  }
  munmap(memory, 2 * half);
}

TEST_CASE("a clamped index repeats the edge, and is outside only an empty array") {
  for (const std::int64_t size : {1, 3, 40, 300}) {
    const auto v = es::materialize(es::iota(size));
    for (const int shift : {-5, 1, 33}) {
      Longs wanted;
      for (std::int64_t k = 0; k < size; ++k)
        wanted.push_back(std::max<std::int64_t>(std::min(k + shift, size - 1), 0));
      expect(es::generate(v.size(), [&](es::Index i) { return v[es::clamp(i + shift, 0, v.size() - 1)]; }), wanted);
    }
  }
  const auto none = es::use(Ints{});
  expect_error<es::BoundsError>(es::generate(2, [&](es::Index i) { return none[es::clamp(i, 0, none.size() - 1)]; }),
                                "index -1");
}
