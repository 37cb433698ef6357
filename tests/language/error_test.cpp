// Each failure raises its own error, with a message that lets the user fix the program.
#include "support/configurations.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <span>

namespace {

std::string here(Here location = Here::current()) { return "error_test.cpp:" + std::to_string(location.line()) + ": "; }

} // namespace

TEST_CASE("impossible extents") {
  expect_error<es::ShapeError>(es::iota(-3), here() + "iota: the extent -3 in the shape [-3] is negative");
  expect_error<es::ShapeError>(es::sum(es::fill({2, es::sum(es::iota(3)) - 9}, 1)),
                               "the extent -6 in the shape [2, -6]");
  expect_error<es::ShapeError>(es::sum(es::fill({INT64_MAX / 2, 3}, 1)), "overflows");
  expect_error<es::ShapeError>(es::replicate(es::iota(3), -1), "negative");
  expect_error<es::ShapeError>(es::reshape(es::iota(6), {4, 2}),
                               "reshape: the shapes [6] and [4, 2] hold different numbers");
  const Ints data(6);
  CHECK(problem_with_error<es::ShapeError>([&] { es::borrow(data, {4, 2}); }, "needs 8 elements, but the data has 6")
            .empty());
  CHECK(problem_with_error<es::ShapeError>([&] { es::sum(es::iota(2), es::Axis{1}); }, "rank 1 has no axis 1").empty());
  CHECK_THROWS_AS(std::ignore = es::borrow(data, Longs{2, 3}).as_rank<1>(), es::ShapeError);
}

TEST_CASE("shapes that differ are both named") {
  const auto a = es::fill({3, 4}, 1);
  const auto b = es::fill({4, 3}, 1);
  expect_error<es::ShapeError>(es::zip_with(a, b, es::min), here() + "zip_with: the shapes [3, 4] and [4, 3] differ");
  expect_error<es::ShapeError>((a + b).size(), "[3, 4] and [4, 3]");
  expect_error<es::ShapeError>(es::sum(es::where(es::iota(5) > 2) * es::iota(3)), "[2] and [3]");
  expect_error<es::ShapeError>(es::Array<int>(a) + es::Array<int>(es::fill(3, 1)), "[3, 4] and [3]");
  expect_error<es::ShapeError>(es::concat(a, b), "concat: the shapes [3, 4] and [4, 3]");
  expect_error<es::ShapeError>(es::matmul(a, a), "matmul: the shapes [3, 4] and [3, 4]");
  expect_error<es::ShapeError>(es::compact(es::iota(2), es::use({true})), "compact: the shapes [2] and [1]");
  expect_error<es::ShapeError>(es::scatter(es::iota(9), es::iota(2), es::iota(3)), "scatter: the shapes [2] and [3]");
}

TEST_CASE("an empty array has no extreme") {
  expect_error<es::ShapeError>(es::minimum(es::iota(0)), here() + "minimum: there is no element");
  expect_error<es::ShapeError>(es::argmax(es::fill({2, 0}, 1), es::Axis{1}), "argmax");
  expect_error<es::ShapeError>(es::mean(es::filter(es::iota(3), [](auto x) { return x < 0; })), "mean");
  expect_error<es::ShapeError>(es::head(es::iota(0)), "head");
}

TEST_CASE("a bad index is named, and the lowest one first") {
  const auto v = es::iota(1000);
  const std::string message = "gather: index 1000 is outside an array of 1000 elements";
  expect_error<es::BoundsError>(es::gather(v, es::iota(300000)), here() + message);
  expect_error<es::BoundsError>(es::sum(es::generate(v.size(), [&](es::Index i) { return v[i + 1]; })),
                                "index 1000 is outside");
  expect_error<es::BoundsError>(es::sum(es::gather(v, v - 1) * 0), "index -1");
  expect_error<es::BoundsError>(es::scan(es::gather(v, es::iota(300000) / 100), std::plus{}), "index 1000");
  expect_error<es::BoundsError>(es::fill({2, 3}, 0)(0, 3), "index [0, 3] is outside an array of shape [2, 3]");
  expect_error<es::BoundsError>(es::histogram(v, 999), "histogram: index 999");
  expect_error<es::BoundsError>(es::update(v, -1, 0), "update: index -1");
}

TEST_CASE("each call reports its own source position") {
  const auto v = es::iota(2);
  expect_error<es::BoundsError>(v[5], here());
  expect_error<es::BoundsError>(v[5], here());
}

TEST_CASE("integer arithmetic that has no answer") {
  expect_error<es::ArithmeticError>(7 / es::use({1, 0}), "integer division of 7 by zero");
  expect_error<es::ArithmeticError>(es::sum(es::mod(es::iota(9), 0)), here() + "mod");
  expect_error<es::ArithmeticError>(es::iota<std::uint8_t>(3) + 300, "300 does not fit uint8_t");
  expect_error<es::ArithmeticError>(es::iota<std::uint32_t>(3) + -1, "-1 does not fit uint32_t");
  expect(7 / es::fill(0, 0), {});
}

TEST_CASE("a failure inside a locked scatter ends the run") {
  const auto k = es::iota(100000);
  const auto fails = [](auto old, auto more) { return es::check(es::get<0>(more) != 50000, es::max(old, more), "no"); };
  expect_error<es::CheckError>(
      es::scatter(es::fill(1, std::tuple{es::Index{0}, es::Index{0}}), k * 0, es::zip(k, k), fails), "no");
}

TEST_CASE("the lanes beyond the end of an array do not fail") {
  expect(es::sum(es::generate(25, [](es::Index i) { return 100 / (27 - i); })), 230);
}

TEST_CASE_TEMPLATE("a guarded read does not touch the page after its array", T, std::uint8_t, std::int32_t, double) {
  const auto page = static_cast<std::size_t>(getpagesize());
  auto* memory = static_cast<T*>(mmap(nullptr, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  REQUIRE(mprotect(memory + (page / sizeof(T)), page, PROT_NONE) == 0);
  constexpr std::size_t n = 37;
  const std::span<T> data(memory + (page / sizeof(T)) - n, n);
  std::ranges::fill(data, 3);
  const auto v = es::borrow(data);
  std::vector<T> wanted(n, 12);
  wanted.resize(2 * n, 1);
  expect(es::generate(2 * n, [&](es::Index i) { return es::cond(i < n, v[i] * v[i], 0) + es::cond(i < n, v[i], 1); }),
         wanted);
  expect(es::reverse(v) + es::rotate(v, 3), std::vector<T>(n, 6));
  munmap(memory, 2 * page);
}

TEST_CASE("a failed allocation leaves the engine usable") {
  expect_error<es::MemoryError>(es::iota(std::int64_t{1} << 46), "cannot allocate ");
  expect_error<es::MemoryError>(es::iota(INT64_MAX), "cannot allocate an array of 9223372036854775807 elements");
  expect(es::iota(2), {0, 1});
}

TEST_CASE("a parameter that escapes its function is refused") {
  es::Index escaped;
  const auto v = es::generate(3, [&](es::Index i) { return escaped = i; });
  expect_error<es::Error>(escaped + 1, "outside that function");
  expect_error<es::Error>(v + escaped, "outside that function");
  es::compile([&](const es::Index& n) { return escaped = n; });
  expect_error<es::Error>(escaped, "outside that function");
}

TEST_CASE("a number that does not fit is reported where it was given") {
  const auto bytes = es::use(std::vector<std::uint8_t>{1});
  expect_error<es::ArithmeticError>(es::min(bytes, 300), ": min: 300 does not fit");
  expect_error<es::ArithmeticError>(es::fold(es::use({1U}), -1, std::plus{}), ": fold: -1 does not fit");
  expect_error<es::ArithmeticError>(es::take(bytes, std::string::npos), "18446744073709551615 does not fit");
}

TEST_CASE("an unsigned number that no index holds is refused as a count, and is outside as an index") {
  const auto v = es::iota<int>(3);
  const es::Exp<std::uint64_t> huge = es::use({UINT64_MAX})[0];
  const char* const refusal = "18446744073709551615 does not fit int64_t";
  expect_error<es::ArithmeticError>(es::take(v, huge), refusal);
  expect_error<es::ArithmeticError>(es::drop(v, huge), refusal);
  expect_error<es::ArithmeticError>(es::rotate(v, huge), refusal);
  expect_error<es::ArithmeticError>(es::fill(huge, 1), refusal);
  expect_error<es::ArithmeticError>(es::iterate(huge, v, [](const auto& x) { return x + 1; }), refusal);
  expect_error<es::ArithmeticError>(es::map(es::use({UINT64_MAX}), [&](auto n) { return es::sum(es::take(v, n)); }),
                                    refusal);
  expect_error<es::BoundsError>(v[huge], "outside");
  expect_error<es::BoundsError>(v[SIZE_MAX], "outside");
  expect_error<es::BoundsError>(es::update(v, huge, 0), "outside");
  expect(es::take(v, huge >> 1U), {0, 1, 2});
  expect(es::all(es::random_uniform<float>(9, UINT64_MAX) == es::random_uniform<float>(9, -1)), true);
}

TEST_CASE("an operator that fails names the operation that it is for, or else one that it uses") {
  const auto here = [](Here at = Here::current()) { return " at error_test.cpp:" + std::to_string(at.line()) + ": "; };
  const auto [bytes, made] = std::pair(es::use(std::vector<std::uint8_t>{1, 2}), here());
  const auto longer = es::iota<std::uint8_t>(3);
  expect_error<es::ArithmeticError>(bytes + 300, "operator+ of use" + made + "300 does not fit");
  expect_error<es::ShapeError>(bytes * longer, "operator* of use" + made + "the shapes [2] and [3] differ");
  expect_error<es::ArithmeticError>(es::sum((bytes + 300) * 2), "operator+ for sum" + here() + "300 does not fit");
  expect_error<es::ShapeError>(es::sum(bytes - longer), "operator- for sum" + here() + "the shapes");
  const auto divide = [](auto x) { return x / (x - 1); };
  expect_error<es::ArithmeticError>(es::map(bytes, divide), "operator/ for map" + here() + "integer division");
  expect_error<es::ArithmeticError>(es::Exp<std::uint8_t>(300), "a number: 300 does not fit");
}

TEST_CASE("a rank above the limit is refused where it arises") {
  const es::Array<int> highest = es::fill(Longs(32, 1), 0);
  CHECK(problem_with_error<es::ShapeError>([&] { es::replicate(highest, 1); }, "rank 33 is above the limit of 32") ==
        "");
}

TEST_CASE("an operation that is passed to map names the line of the map") {
  const es::Array<float> cube = es::iota<float>({2, 2, 2});
  CHECK(problem_with_error<es::ShapeError>([&] { es::map(es::rows(cube), es::sort); }, here()) == "");
}
