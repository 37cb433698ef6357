// Workloads of derivatives. Each is timed against the function that it differentiates, and against JAX.
#include "../data.hpp"
#include "../measure.hpp"
#include "gradbench.hpp"

#include <numeric>

namespace {

using gradbench::Grid;
using gradbench::Real;
using gradbench::Reals;

es::Tensor<double, 1> random_reals(std::int64_t count, double low, double high, int seed) {
  return es::run(low + ((high - low) * es::random_uniform<double>(count, seed)));
}

es::Tensor<double, 2> random_grid(std::int64_t rows, std::int64_t columns, double low, double high, int seed) {
  return es::run(es::reshape(es::use(random_reals(rows * columns, low, high, seed)), {rows, columns}));
}

/// Lets the default engine specialize an objective, as the gradient is before it is timed.
Work settled(const Work& objective) {
  settle(objective, es::default_engine());
  return objective;
}

/// Throws unless `slope` is the derivative of `along` at 0.
void require_slope(double slope, const std::function<Real(double)>& along) {
  constexpr double step = 1e-6;
  require_close(std::array{slope}, std::array{es::run((along(step) - along(-step)) / (2 * step))}, 1e-4);
}

/// Times the gradient of `objective` by its first `Count` arguments.
template <std::size_t Count, class... Parameter, class... X>
Trial gradient_trial(const std::function<Real(Parameter...)>& objective, X... arguments) {
  const auto by_first = [=]<std::size_t... K>(std::index_sequence<K...>, const auto& use, const auto&... all) {
    const std::tuple<std::decay_t<Parameter>...> given{all...};
    return use(std::tuple{std::get<K>(given)...}, [&](const auto& varied) {
      auto changed = given;
      ((std::get<K>(changed) = std::get<K>(varied)), ...);
      return std::apply(objective, changed);
    });
  };
  const auto gradient = [=](std::decay_t<Parameter>... all) {
    return by_first(
        std::make_index_sequence<Count>{}, [](const auto& x, const auto& f) { return es::grad(x, f); }, all...);
  };
  // The direction is the gradient's own sign, so that no error in it can cancel another.
  const auto check = [=](const auto& found) {
    const auto staged = []<class A>(const A& argument) {
      if constexpr (std::is_arithmetic_v<A>)
        return argument;
      else
        return es::use(argument);
    };
    const auto along = [&](double distance) {
      const auto moved = [&]<class... A>(const std::tuple<A...>& x, const auto& f) {
        return [&]<std::size_t... K>(std::index_sequence<K...>) {
          return f(std::tuple{(std::get<K>(x) + (distance * es::copysign(1.0, es::use(std::get<K>(found)))))...});
        }(std::index_sequence_for<A...>{});
      };
      return by_first(std::make_index_sequence<Count>{}, moved, staged(arguments)...);
    };
    require_slope(
        std::apply([](const auto&... parts) { return es::run((es::sum(es::abs(es::use(parts))) + ...)); }, found),
        along);
  };
  const auto plain = es::compile([=](std::decay_t<Parameter>... all) { return objective(all...); });
  return {.compile = calling(gradient, check, arguments...), .baselines = {settled([=] { plain(arguments...); })}};
}

Trial gmm_trial(std::int64_t n) {
  constexpr std::int64_t k = 25;
  constexpr std::int64_t d = 32;
  return gradient_trial<3>(std::function(gradbench::gmm), random_reals(k, -1, 1, 1), random_grid(k, d, 0, 1, 2),
                           random_grid(k, d * (d + 1) / 2, -0.3, 0.3, 3), random_grid(n, d, -1, 2, 4));
}

Trial lstm_trial(std::int64_t steps) {
  constexpr std::int64_t d = 14;
  return gradient_trial<2>(std::function(gradbench::lstm), random_grid(8, 4 * d, 0, 1, 1), random_grid(3, d, 0, 1, 2),
                           random_grid(steps, d, 0, 1, 3));
}

Trial kmeans_trial(std::int64_t n) {
  constexpr std::int64_t d = 16;
  const auto points = random_grid(n, d, 0, 1, 1);
  const auto centroids = es::run(es::take(es::use(points), 100));
  // Newton's step takes each centroid to the mean of its points.
  const auto check = [=](const es::Tensor<double, 2>& found) {
    const auto nearest = es::map(es::rows(es::use(points)), [&](const Reals& point) {
      const Grid offsets = es::use(centroids) - point;
      return es::argmin(es::sum(offsets * offsets, es::Axis{1}));
    });
    const Grid sums = es::scatter(es::use(centroids) * 0, nearest, es::use(points), std::plus{});
    const Grid means = sums / es::cast<double>(es::histogram(nearest, 100))(es::Range{}, es::new_axis);
    require_close(found, es::run(es::use(centroids) - means), 1e-9);
  };
  const auto cost = es::compile([](Grid c, Grid p) { return gradbench::kmeans(c, p); });
  return {.compile =
              calling([](Grid c, Grid p) { return gradbench::kmeans_direction(c, p); }, check, centroids, points),
          .baselines = {settled([=] { cost(centroids, points); })}};
}

Trial ba_trial(std::int64_t observations) {
  Grid inputs = es::use(random_grid(observations, 15, 0.1, 0.5, 1));
  inputs = es::update(inputs, {es::Range{}, 13}, 4.0);
  const auto x = es::run(inputs);
  const auto features = random_grid(observations, 2, 0, 1, 2);
  const auto errors = [](Grid all, Grid seen) {
    return es::stack(es::zip_with(es::rows(all), es::rows(seen), gradbench::reprojection));
  };
  const auto jacobians = [](Grid all, Grid seen) {
    return es::stack(es::zip_with(es::rows(all), es::rows(seen), [](const Reals& own, const Reals& feature) {
      return es::jacobian(own, [&](const Reals& at) { return gradbench::reprojection(at, feature); });
    }));
  };
  const auto check = [=](const auto& found) {
    require_slope(es::run(es::sum(es::use(found))),
                  [&](double distance) { return es::sum(errors(es::use(x) + distance, es::use(features))); });
  };
  const auto plain = es::compile(errors);
  return {.compile = calling(jacobians, check, x, features), .baselines = {settled([=] { plain(x, features); })}};
}

Trial saddle_trial() {
  const auto is_origin = [](const auto& found) { require_close(found, std::array<double, 4>{}, 1e-4); };
  return {.compile =
              calling([](Reals start) { return gradbench::saddle(start); }, is_origin, es::run(es::use({1.0, 1.0}))),
          .baselines = {}};
}

Real smoothed_energy(const Grid& first) {
  const auto step = [](const Grid& u) {
    return es::stencil(u, es::boundary::clamp,
                       [](auto at) { return 0.25 * (at(-1, 0) + at(1, 0) + at(0, -1) + at(0, 1)); });
  };
  const Grid last = es::iterate(32, first, step);
  return es::sum(last * last);
}

Real sum_of_row_norms(const Reals& values, const es::Vector<std::int64_t>& offsets) {
  return es::sum(
      es::map(es::from_offsets(values, offsets), [](const Reals& row) { return es::sqrt(1 + es::sum(row * row)); }));
}

Real sparse_energy(const Reals& x, const Reals& values, const es::Vector<int>& columns,
                   const es::Vector<std::int64_t>& offsets) {
  const Reals y = es::map(es::from_offsets(values * es::gather(x, columns), offsets),
                          [](const Reals& row) { return es::sum(row); });
  return es::sum(y * y);
}

/// Rows of 0 to 31 elements.
es::Tensor<std::int64_t, 1> ragged_offsets(std::int64_t rows) {
  return es::run(es::exclusive_scan(es::cast<std::int64_t>(32 * es::random_uniform<double>(rows + 1, 5)),
                                    std::int64_t{0}, std::plus{}));
}

} // namespace

std::vector<Suite> derivative_suites(std::size_t given_side) {
  const auto side = static_cast<std::int64_t>(given_side);
  const auto problem = [](const char* name, std::function<Trial()> prepare) {
    return Workload{.heading = {.name = name, .baseline = "the objective"},
                    .prepare = std::move(prepare),
                    .for_peers = {},
                    .runs_unfused = false};
  };
  const std::vector<Workload> problems{
      problem("gmm", [=] { return gmm_trial(side * side / 1678); }),
      problem("lstm", [=] { return lstm_trial(side); }),
      problem("kmeans", [=] { return kmeans_trial(side * side / 1678); }),
      problem("lse",
              [=] { return gradient_trial<1>(std::function(gradbench::lse), random_reals(side * 312, 0, 1, 1)); }),
      problem("llsq",
              [=] { return gradient_trial<1>(std::function(gradbench::llsq), random_reals(128, -1, 1, 1), 4 * side); }),
      problem("ode",
              [=] {
                return gradient_trial<1>(std::function(gradbench::ode), random_reals(side * 24, 0, 1e-4, 1),
                                         std::int64_t{100});
              }),
      problem("ba", [=] { return ba_trial(side * 24); })};
  Suite against_jax{.name = "GradBench against JAX", .workloads = problems, .mean = {0.7, 0.4}, .worst = {1.25, 1}};
  against_jax.workloads.push_back(problem("saddle", saddle_trial));
  for (Workload& each : against_jax.workloads) {
    each.heading.baseline = "JAX";
    each.for_peers = "gradbench_" + each.heading.name;
  }
  return {{.name = "GradBench", .workloads = problems, .mean = {3, 2}, .worst = {5, 3}, .apart = "ba"}, against_jax};
}

std::vector<Workload> derivative_workloads(std::size_t given_side) {
  const auto side = static_cast<std::int64_t>(given_side);
  const auto gradient = [](const char* name, std::function<Trial()> prepare) {
    return Workload{.heading = {.name = name, .baseline = "the objective", .must = 4, .aim = 2.5},
                    .prepare = std::move(prepare)};
  };
  const auto of_rows = [=] {
    const auto offsets = ragged_offsets(side * side / 32);
    return gradient_trial<1>(std::function(sum_of_row_norms), random_reals(offsets[offsets.size() - 1], -1, 1, 1),
                             offsets);
  };
  const auto of_product = [=] {
    const std::int64_t rows = side * side / 32;
    const auto offsets = ragged_offsets(rows);
    const std::int64_t count = offsets[rows];
    const auto columns = es::run(es::cast<int>(es::use(random_reals(count, 0, static_cast<double>(rows), 3))));
    return gradient_trial<1>(std::function(sparse_energy), random_reals(rows, -1, 1, 1), random_reals(count, -1, 1, 2),
                             columns, offsets);
  };
  return {gradient("Gradient of 32 Jacobi steps",
                   [=] {
                     return gradient_trial<1>(std::function(smoothed_energy), random_grid(side / 2, side / 2, 0, 1, 1));
                   }),
          gradient("Gradient of a sum over ragged rows", of_rows),
          gradient("Gradient of a sparse product", of_product)};
}
