// Workloads that show specialization: programs written for any shape, compared with C++ written for one shape.
#include "adaptive.hpp"

#include "../examples/convolution.hpp"
#include "adaptive_baselines.hpp"
#include "command.hpp"
#include "data.hpp"
#include "small_matrices.hpp"
#include "timing.hpp"

#include <algorithm>
#include <chrono>
#include <numeric>

namespace {

using Matrices = es::Array<double, 3>;

constexpr std::size_t cube_size = cube_side * cube_side * cube_side;
constexpr double epsilon = 1e-4;

es::Array<double> as_cube(const Data<double>& values) {
  return es::borrow(values, std::vector<std::int64_t>(3, cube_side));
}
Matrices as_matrices(const Data<double>& values) { return es::borrow(values, {values.size() / 16, 4, 4}); }
es::Array<double> settled(es::Array<double> a, es::Exp<double> limit) { return convolve(a, limit); }

Trial convolution() {
  const auto start = random_values<double>(cube_size, 0, 1, 1);
  const Data<double> one(cube_size);
  const Data<double> other(cube_size);
  const Data<double> wanted(cube_size);
  std::ranges::copy(exact_adaptive_baselines().convolve(start, epsilon, one, other), wanted.begin());
  return {calling(settled, matching(wanted), as_cube(start), epsilon),
          {[=] { timed_adaptive_baselines().convolve(start, epsilon, one, other); }}};
}

Trial small_products(std::size_t size) {
  const auto a = random_values<double>(size, -1, 1, 1);
  const auto b = random_values<double>(size, -1, 1, 2);
  const Data<double> wanted(size);
  exact_adaptive_baselines().products_4x4(a, b, wanted);
  return {calling(products<double>, matching(wanted), as_matrices(a), as_matrices(b)),
          {[=, out = Data<double>(size)] { timed_adaptive_baselines().products_4x4(a, b, out); }},
          3 * a.size_bytes()};
}

std::vector<double> step_times(es::Options options, const es::Array<double>& loop) {
  std::vector<double> seconds;
  auto last = std::chrono::steady_clock::now();
  options.progress = [&](const es::Progress&) {
    const auto now = std::chrono::steady_clock::now();
    seconds.push_back(std::chrono::duration<double>(now - std::exchange(last, now)).count());
    return true;
  };
  const es::Engine engine(options);
  engine.run(loop);
  engine.wait_idle();
  return seconds;
}

/// Runs the loop several times in each of the three ways, and keeps the run whose total time is the median.
StepTimes median_step_times(const std::string& title, const es::Array<double>& loop) {
  constexpr std::size_t runs = 7;
  std::array<std::vector<std::vector<double>>, StepTimes::names.size()> samples;
  for (std::size_t run = 0; run < runs; ++run) {
    const TemporaryFolder cache;
    samples[0].push_back(step_times({.specialize = false, .disk_cache = false}, loop));
    samples[1].push_back(step_times({.cache_dir = cache.path}, loop));
    samples[2].push_back(step_times({.cache_dir = cache.path}, loop));
  }
  StepTimes medians{.title = title, .seconds = {}};
  for (std::size_t k = 0; k < samples.size(); ++k) {
    std::ranges::sort(samples[k], {}, [](const auto& steps) { return std::reduce(steps.begin(), steps.end()); });
    medians.seconds[k] = samples[k][runs / 2];
  }
  return medians;
}

} // namespace

std::vector<Workload> adaptive_workloads(std::size_t side) {
  const std::string smoothing = "Rank-generic convolution until it settles, 100³ doubles";
  const std::string multiplying = "Products of N/16 4×4 matrices, double";
  const auto multiply = [=] { return small_products(side * side); };
  return {{{smoothing + ", specialized", "OpenMP for that shape", 1.2, 0.9}, convolution, "convolution"},
          {{smoothing + ", generic", "OpenMP for that shape", 1.2, 0.9}, convolution, "", false},
          {{multiplying + ", specialized", "OpenMP for 4×4", 1.2, 1}, multiply, "products"},
          {{multiplying + ", generic", "OpenMP for 4×4", 2, 1.2}, multiply, "", false}};
}

std::vector<StepTimes> measure_specialization() {
  const auto cube = random_values<double>(cube_size, 0, 1, 1);
  const auto factors = random_values<double>(std::size_t{16} << 15, 0, 0.5, 1);
  const Matrices matrices = as_matrices(factors);
  const auto power = es::iterate(200, matrices, [&](const Matrices& so_far) { return products(so_far, matrices); });
  return {median_step_times("Powers of 32,768 4×4 matrices", power),
          median_step_times("Rank-generic convolution, 100³", settled(as_cube(cube), epsilon))};
}
