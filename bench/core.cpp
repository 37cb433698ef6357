// Workloads of maps, folds, scans, filters and loops over flat arrays.
#include "baselines.hpp"
#include "data.hpp"
#include "workload.hpp"

#include "../examples/black_scholes.hpp"
#include "../examples/mandelbrot.hpp"

#include <numeric>

namespace {

using Doubles = es::Vector<double>;
using Ints = es::Vector<std::int32_t>;

// The baselines add in a different order, and their long running sums of `float` lose more precision than ours do.
constexpr double double_tolerance = 1e-11;
constexpr double float_tolerance = 1e-3;

auto near(double wanted) {
  return [=](double found) { require_close(std::array{found}, std::array{wanted}, double_tolerance); };
}

Trial axpy(std::size_t n) {
  const auto x = random_values<double>(n, -1, 1, 1);
  const auto y = random_values<double>(n, -1, 1, 2);
  const Data<double> wanted(n);
  exact_baselines().axpy(2.5, x, y, wanted);
  const auto function = [](es::Exp<double> a, Doubles u, Doubles v) { return a * u + v; };
  return {calling(function, matching(wanted), 2.5, x, y),
          {[=, out = Data<double>(n)] { timed_baselines().axpy(2.5, x, y, out); }},
          3 * x.size_bytes()};
}

Trial squared_differences(std::size_t n) {
  const auto x = random_values<double>(n, -1, 1, 1);
  const auto y = random_values<double>(n, -1, 1, 2);
  const auto function = [](Doubles u, Doubles v) {
    const auto difference = u - v;
    return es::sum(difference * difference);
  };
  return {calling(function, near(exact_baselines().squared_differences(x, y)), x, y),
          {[=] { timed_baselines().squared_differences(x, y); }},
          2 * x.size_bytes()};
}

Trial sum_minimum_maximum(std::size_t n) {
  const auto x = random_values<float>(n, 0, 1, 1);
  const auto function = [](es::Vector<float> v) { return std::tuple{es::sum(v), es::minimum(v), es::maximum(v)}; };
  const auto check = [wanted = exact_baselines().sum_minimum_maximum(x)](const std::tuple<float, float, float>& found) {
    require_close(std::array{std::get<0>(found)}, std::span(wanted).first(1), float_tolerance);
    require_close(std::array{std::get<1>(found), std::get<2>(found)}, std::span(wanted).last(2), 0);
  };
  return {calling(function, check, x), {[=] { timed_baselines().sum_minimum_maximum(x); }}, x.size_bytes()};
}

Trial options(std::size_t n) {
  const auto price = random_values<double>(n, 50, 150, 1);
  const auto strike = random_values<double>(n, 50, 150, 2);
  const auto years = random_values<double>(n, 0.5, 5, 3);
  const Data<double> call(n);
  const Data<double> put(n);
  exact_baselines().black_scholes_sleef({price, strike, years}, call, put);
  const auto check = [=](const auto& found) {
    require_close(std::get<0>(found), call, double_tolerance);
    require_close(std::get<1>(found), put, double_tolerance);
  };
  const auto timed = [=, calls = Data<double>(n), puts = Data<double>(n)](auto baseline) -> Work {
    return [=] { baseline({price, strike, years}, calls, puts); };
  };
  return {calling(black_scholes, check, price, strike, years),
          {timed(timed_baselines().black_scholes_libmvec), timed(timed_baselines().black_scholes_sleef)}};
}

/// The baseline for scans and filters is a map over the same data, which shows what one pass through memory costs.
Work adding_one(const Data<std::int32_t>& x) {
  return [=, out = Data<std::int32_t>(x.size())] { timed_baselines().add_one(x, out); };
}

Trial scan(std::size_t n) {
  const auto x = random_values<std::int32_t>(n, -100, 100, 1);
  const Data<std::int32_t> wanted(n);
  std::inclusive_scan(x.begin(), x.end(), wanted.begin());
  return {calling([](Ints v) { return es::scan(v, std::plus{}); }, matching(wanted), x),
          {adding_one(x)},
          2 * x.size_bytes()};
}

Trial filter(std::size_t n) {
  const auto x = random_values<std::int32_t>(n, -1e6, 1e6, 1);
  const auto is_positive = [](auto value) { return value > 0; };
  std::vector<std::int32_t> wanted;
  std::ranges::copy_if(x, std::back_inserter(wanted), is_positive);
  return {calling([=](Ints v) { return es::filter(v, is_positive); }, matching(wanted), x),
          {adding_one(x)},
          x.size_bytes() + std::span(wanted).size_bytes()};
}

Trial filter_map_sum(std::size_t n) {
  const auto x = random_values<double>(n, -1, 1, 1);
  const auto function = [](Doubles v) {
    return es::sum(es::map(es::filter(v, [](auto e) { return e > 0; }), [](auto e) { return e * e; }));
  };
  return {calling(function, near(exact_baselines().sum_of_positive_squares(x)), x),
          {[=] { timed_baselines().sum_of_positive_squares(x); }},
          x.size_bytes()};
}

using Sums = void (*)(In<float>, Out<float>);

Trial sums(std::size_t height, std::size_t width, int axis, Sums Baselines::* baseline) {
  const auto x = random_values<float>(height * width, 0, 1, 1);
  const Data<float> wanted(axis == 0 ? width : height);
  (exact_baselines().*baseline)(x, wanted);
  const auto function = [=](es::Matrix<float> m) { return es::sum(m, es::Axis{axis}); };
  return {calling(function, matching(wanted, float_tolerance), es::borrow(x, {height, width})),
          {[=, out = Data<float>(wanted.size())] { (timed_baselines().*baseline)(x, out); }},
          x.size_bytes() + wanted.size_bytes()};
}

Trial fractal(std::size_t side) {
  const Data<std::int32_t> wanted(side * side);
  const auto extent = static_cast<int>(side);
  exact_baselines().mandelbrot(extent, 256, wanted);
  return {calling(mandelbrot, matching(wanted), extent, extent, 256),
          {[=, out = Data<std::int32_t>(wanted.size())] { timed_baselines().mandelbrot(extent, 256, out); }}};
}

Trial chain(std::size_t n) {
  const auto x = random_values<double>(n, 0, 1, 1);
  const auto step = [](auto value, int k) { return (value * (1 + (0.125 * k))) + k; };
  long double wanted = 0;
  for (double value : x) {
    for (int k = 1; k <= 8; ++k) value = step(value, k);
    wanted += value;
  }
  const auto function = [=](Doubles v) {
    for (int k = 1; k <= 8; ++k) v = es::map(v, [=](auto value) { return step(value, k); });
    return es::sum(v);
  };
  return {calling(function, near(static_cast<double>(wanted)), x), {}, x.size_bytes()};
}

} // namespace

std::vector<Workload> core_workloads(std::size_t side) {
  const std::size_t n = side * side;
  const std::string square = std::to_string(side) + "²";
  const char* best_order = "OpenMP, best loop order";
  return {
      {{"a·x + y, double", "OpenMP loop", 1.0, 0.75, "a·x + y on 16M doubles"}, [=] { return axpy(n); }, "axpy"},
      {{"Sum of squared differences, double", "OpenMP reduction", 1.1, 0.95,
        "Sum of squared differences of 16M doubles"},
       [=] { return squared_differences(n); },
       "squared_differences"},
      {{"Sum, minimum and maximum, float", "one OpenMP loop", 1.1, 0.95},
       [=] { return sum_minimum_maximum(n); },
       "extremes"},
      {{"Black-Scholes, double", "OpenMP with libmvec or SLEEF", 0.95, 0.7, "Black-Scholes prices of 16M options"},
       [=] { return options(n); },
       "black_scholes"},
      {{"Inclusive scan, int32", "OpenMP `out[i] = in[i] + 1`", 1.4, 1.0, "Prefix sums of 16M integers"},
       [=] { return scan(n); },
       "scan"},
      {{"Filter of a random half, int32", "OpenMP `out[i] = in[i] + 1`", 1.4, 1.0,
        "Filter that keeps half of 16M integers"},
       [=] { return filter(n); },
       "positives"},
      {{"Filter, map, sum, double", "one OpenMP loop", 1.1, 0.95},
       [=] { return filter_map_sum(n); },
       "positive_squares"},
      {{"Row sums of " + square + ", float", best_order, 1.2, 0.95},
       [=] { return sums(side, side, 1, &Baselines::row_sums); },
       "row_sums"},
      {{"Column sums of " + square + ", float", best_order, 1.2, 0.95},
       [=] { return sums(side, side, 0, &Baselines::column_sums); },
       "column_sums"},
      {{"Row sums of N/4 × 4, float", best_order, 1.2, 0.95},
       [=] { return sums(n / 4, 4, 1, &Baselines::row_sums_of_four); },
       "row_sums"},
      {{"Column sums of N/4 × 4, float", best_order, 1.2, 0.95},
       [=] { return sums(n / 4, 4, 0, &Baselines::column_sums_of_four); },
       "column_sums"},
      {{"Mandelbrot, " + std::to_string(side / 2) + "², float", "OpenMP, scalar inner loop", 0.5, 0.25},
       [=] { return fractal(side / 2); },
       "mandelbrot"},
      {{"Eight maps and a sum, double", "ourselves, unfused", 0.2, 0.1}, [=] { return chain(n); }, "chain"},
  };
}
