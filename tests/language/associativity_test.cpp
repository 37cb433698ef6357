// Which operators of folds, scans and scatters are refused, and that valid ones are not.
#include "support/configurations.hpp"

#include <espalier/tree.hpp>

#include <cfenv>
#include <cmath>
#include <numeric>

namespace {

void expect_unassociative(const std::function<void()>& write, const std::string& text = "is not associative",
                          Here here = Here::current()) {
  INFO("line ", here.line());
  CHECK(problem_with_error<es::Error>(write, text) == "");
}

template <class T, class F> void expect_refused_on(F op, Here here = Here::current()) {
  expect_unassociative([&] { es::fold(es::Vector<T>(), op); }, "fold: the operator is not associative", here);
}

template <class T, class F> void expect_accepted_on(F op, Here here = Here::current()) {
  INFO("line ", here.line());
  CHECK_NOTHROW(es::fold(es::Vector<T>(), op));
}

} // namespace

TEST_CASE("a refusal shows three operands that group differently") {
  const auto add_square = [](auto total, auto x) { return total + x * x; };
  expect_unassociative([&] { es::fold(es::iota(1000), 0, add_square); },
                       "fold: the operator is not associative: op(op(0, 1), 1) is 2, but op(0, op(1, 1)) is 4.");
  const auto add_power = [](auto total, auto x) { return total + es::pow(x, 2); };
  expect_unassociative([&] { es::fold(es::iota<double>(1000), 0, add_power); }, "fold: the operator is not");
  expect_unassociative([] { es::scan(es::iota<float>(9), [](auto y, auto x) { return 0.5 * y + x; }); },
                       "scan: the operator is not associative: op(op(1, 0), 0) is 0.25, but op(1, op(0, 0)) is 0.5.");
}

TEST_CASE("each operation that takes an operator refuses one that is not associative") {
  const auto v = es::use({0, 1, 1});
  const std::minus minus;
  expect_unassociative([&] { es::fold(es::replicate(v, 2), es::commutative(minus), es::Axis{0}); }, "fold: the");
  expect_unassociative([&] { es::scan_right(v, minus); }, "scan_right: the operator");
  expect_unassociative([&] { es::exclusive_scan(v, 0, minus); }, "exclusive_scan: the operator");
  expect_unassociative([&] { es::scatter(v, v, v, minus); }, "scatter: the operator");
  expect_unassociative([&] { es::scatter_if(v, v, 1, v > 0, minus); }, "scatter_if: the operator");
  expect_unassociative([&] { es::inner_product(v, v, 0, minus, std::plus{}); }, "inner_product: the operator");
  expect_unassociative([&] { es::reducer(0, std::plus{}, minus)(v); });
  expect_unassociative([&] { es::tree::rootfix(v, v, minus); }, "rootfix: the operator");
  expect_unassociative([&] { es::tree::leaffix(v, v, minus); }, "leaffix: the operator");
  expect_unassociative([&] { es::key(v, v, [&](auto, auto group) { return es::fold(group, minus); }); });
  expect_unassociative([&] { es::compile([&](es::Vector<int> a) { return es::fold(a, minus); }); });
}

TEST_CASE("arithmetic that is not associative is refused, whatever its form") {
  expect_refused_on<std::uint8_t>(std::minus{});
  expect_refused_on<int>([](auto count, auto) { return count + 1; });
  expect_refused_on<int>([](auto number, auto digit) { return number * 10 + digit; });
  expect_refused_on<std::uint64_t>([](auto hash, auto x) { return (hash << 5) + hash + x; });
  expect_refused_on<std::int64_t>([](auto hash, auto x) { return (hash * 31 + x) % 1'000'000'007; });
  expect_refused_on<double>(std::divides{});
  expect_refused_on<double>(es::pow);
  expect_refused_on<float>([](auto a, auto b) { return (a + b) / 2; });
  expect_refused_on<float>([](auto y, auto x) { return es::fma(y, 0.999F, x); });
  expect_refused_on<float>([](auto mean, auto x) { return mean + x / 1e9; });
  expect_refused_on<double>([](auto total, auto x) { return total + es::log(x); });
  expect_refused_on<double>([](auto total, auto x) { return total + es::sin(x); });
  expect_refused_on<std::complex<double>>([](auto total, auto z) { return total + z * z; });
  expect_refused_on<bool>([](auto a, auto b) { return !(a && b); });
  const auto moments = [](auto a, auto b) {
    return std::tuple{es::max(es::get<0>(a), es::get<0>(b)), es::get<1>(a) + es::get<1>(b) * es::get<1>(b)};
  };
  expect_unassociative([&] { es::fold(es::Vector<std::tuple<int, float>>(), moments); }, "associative in field 1:");
}

TEST_CASE("an associative formula is accepted, however it rounds") {
  expect_accepted_on<std::int8_t>([](auto a, auto b) { return 100 * a * b + a + b; });
  expect_accepted_on<int>([](auto a, auto b) { return (a + b - 2) % 7; });
  expect_accepted_on<unsigned>([](auto a, auto b) { return a * b % 7; });
  expect_accepted_on<float>([](auto a, auto b) { return a + b - a * b; });
  expect_accepted_on<float>([](auto a, auto b) { return a + b + 0.1; });
  expect_accepted_on<float>([](auto a, auto b) { return a * b / (a + b); });
  expect_accepted_on<double>([](auto a, auto b) { return (a + b) / (1 + a * b + 1e-9); });
  expect_accepted_on<float>([](auto a, auto b) { return es::sqrt(a * a + b * b); });
  expect_accepted_on<float>([](auto a, auto b) { return es::pow(es::pow(a, 3) + es::pow(b, 3), 1 / 3.); });
  expect_accepted_on<float>([](auto a, auto b) { return es::log(es::exp(a * 100) + es::exp(b * 100)) * 0.01; });
  expect_accepted_on<double>([](auto a, auto b) { return es::log(es::exp2(a) + es::exp2(b)) * 1.442695; });
  expect_accepted_on<double>([](auto a, auto b) { return (a + b + 0x1.8p52) - 0x1.8p52; });
  expect_accepted_on<std::complex<float>>([](auto a, auto b) { return a + b + a * b; });
  expect_accepted_on<bool>(std::equal_to{});
}

TEST_CASE("an operator need only be associative on the values that it meets") {
  const auto flags = es::use({1, 1, 0, 1, 0});
  expect(es::scan(flags, [](auto a, auto b) { return (a - b) * (a - b); }), {1, 0, 0, 1, 1});
  expect(es::scan(flags, [](auto a, auto b) { return es::abs(a - b); }), {1, 0, 0, 1, 1});
  const auto v = es::use({84, 126, 210, 35});
  expect(es::scan(v, [](auto a, auto b) { return es::min(a + b, 255); }), {84, 210, 255, 255});
  expect(es::fold(v, [](auto total, auto x) { return total + es::abs(x); }), 455);
  expect(es::fold(v, [](auto a, auto b) { return a + b + b % 7; }), 455);
  expect(es::fold(es::cast<double>(-v), [](auto a, auto b) { return a - es::sqrt(b * b); }), -455);
  const auto gcd = [](auto a, auto b) {
    const auto step = [](auto s) { return std::tuple{std::get<1>(s), std::get<0>(s) % std::get<1>(s)}; };
    return std::get<0>(es::while_loop(std::tuple{a, b}, [](auto s) { return std::get<1>(s) != 0; }, step));
  };
  expect(es::fold(v, gcd), 7);
  const auto weighted = es::compile(
      [](es::Vector<int> a, es::Exp<int> k) { return es::fold(a, [&](auto y, auto x) { return k * y + x; }); });
  CHECK(weighted(Ints{1, 2, 3}, 1) == 6);
}

TEST_CASE("the members of a tuple may rely on each other") {
  const auto v = es::use({3, 1, 4, 1, 5});
  const auto segmented = [](auto left, auto right) {
    const auto [f, a] = left;
    const auto [g, b] = right;
    return std::tuple{f + g - f * g, (1 - g) * a + b};
  };
  expect(std::get<1>(es::unzip(es::scan(es::zip(es::use({1, 0, 1, 0, 0}), v), segmented))), {3, 4, 4, 5, 10});
  const auto first_largest = [](auto a, auto b) { return es::cond(es::get<0>(b) > es::get<0>(a), b, a); };
  expect(es::fold(es::zip(v % 5, es::iota<int>(5)), first_largest), {4, 2});

  // This is associative only because each interval starts where the one before it ends.
  const auto with_moment = [](auto left, auto right) {
    const auto [start, middle, a, a_moment] = left;
    const auto [unused, end, b, b_moment] = right;
    return std::tuple{start, end, a + b, a_moment + b_moment + b * (middle - start)};
  };
  const auto k = es::iota<int>(5);
  expect(es::fold(es::zip(k, k + 1, v, k * 0), with_moment), {0, 5, 14, 1 + 8 + 3 + 20});
}

TEST_CASE("trying an operator neither traps nor raises the caller's floating flags") {
  std::feclearexcept(FE_ALL_EXCEPT);
  feenableexcept(FE_DIVBYZERO | FE_INVALID);
  expect_accepted_on<double>([](auto a, auto b) { return 1 / (1 / a + 1 / b); });
  CHECK(fedisableexcept(FE_ALL_EXCEPT) == (FE_DIVBYZERO | FE_INVALID));
  CHECK(std::fetestexcept(FE_DIVBYZERO | FE_INVALID) == 0);
}
