// Workloads on grids: stencils, loops of stencils, and a Gauss-Seidel sweep.
#include "../examples/life.hpp"
#include "command.hpp"
#include "data.hpp"
#include "grid_baselines.hpp"
#include "startup.hpp"

#include <iterator>
#include <sstream>

namespace {

using Grid = es::Matrix<float>;
constexpr int steps = 32;
constexpr auto average = [](auto at) { return 0.25F * (at(-1, 0) + at(1, 0) + at(0, -1) + at(0, 1)); };

template <class T, class Step>
Trial repeated(const Data<T>& start, std::size_t side, Step step,
               void (*GridBaselines::*baseline)(int, int, In<T>, Out<T>, Out<T>)) {
  const Data<T> wanted(start.size());
  const Data<T> spare(start.size());
  const auto extent = static_cast<int>(side);
  (exact_grid_baselines().*baseline)(extent, steps, start, spare, wanted);
  const auto function = [=](es::Matrix<T> grid) { return es::iterate(steps, grid, step); };
  return {calling(function, matching(wanted), es::borrow(start, {side, side})),
          {[=, out = Data<T>(start.size())] { (timed_grid_baselines().*baseline)(extent, steps, start, spare, out); }}};
}

template <class F>
Trial one_pass(std::size_t side, F function, void (*GridBaselines::*baseline)(int, In<float>, Out<float>)) {
  const auto start = random_values<float>(side * side, 0, 1, 1);
  const Data<float> wanted(start.size());
  const auto extent = static_cast<int>(side);
  (exact_grid_baselines().*baseline)(extent, start, wanted);
  return {calling(function, matching(wanted), es::borrow(start, {side, side})),
          {[=, out = Data<float>(start.size())] { (timed_grid_baselines().*baseline)(extent, start, out); }},
          2 * start.size_bytes()};
}

Grid jacobi_step(const Grid& grid) { return es::stencil(grid, es::boundary::clamp, average); }
Grid gauss_seidel(Grid grid) { return es::sweep(grid, es::boundary::constant(0), average); }

Grid blurred(Grid image) {
  const auto mean_along = [](es::Axis axis) {
    return [=](auto at) { return (at.along(axis, -1) + at.center() + at.along(axis, 1)) * (1.F / 3); };
  };
  return es::stencil(es::stencil(image, es::boundary::clamp, mean_along({1})), es::boundary::clamp, mean_along({0}));
}

} // namespace

std::vector<Workload> grid_workloads(std::size_t side) {
  const std::string square = std::to_string(side) + "²";
  return {
      {{"32 Jacobi steps, " + square + ", float", "OpenMP, two buffers", 0.75, 0.5,
        "32 Jacobi steps on a " + square + " grid"},
       [=] { return repeated(random_values<float>(side * side, 0, 1, 1), side, jacobi_step, &GridBaselines::jacobi); },
       "jacobi"},
      {{"Game of Life, " + square + " bytes, 32 steps", "OpenMP SIMD", 1, 0.5},
       [=] {
         return repeated(random_values<std::uint8_t>(side * side, 0, 1.5, 1), side, next_generation,
                         &GridBaselines::life);
       },
       "life"},
      {{"3×3 separable blur, " + square + ", float", "OpenMP, line buffers"},
       [=] { return one_pass(side, blurred, &GridBaselines::blur); },
       "blur"},
      {{"Gauss-Seidel sweep, " + square + ", float", "sequential C++"},
       [=] { return one_pass(side, gauss_seidel, &GridBaselines::gauss_seidel); }},
  };
}

SeparateRow blur_against_halide(bool peers) {
  const auto measure = [=](const Heading& heading) {
    constexpr std::size_t side = 4096;
    constexpr int batches = 5;
    constexpr int calls = 9;
    const Trial trial = one_pass(side, blurred, &GridBaselines::blur);
    const es::Engine engine({.disk_cache = false});
    const Program ours = trial.compile(engine);
    settle(ours.run, engine);
    ours.check();
    std::vector<double> our_samples;
    std::vector<double> their_samples;
    for (int batch = 0; batch < batches; ++batch) {
      for (int call = 0; call < calls; ++call) our_samples.push_back(seconds_for(ours.run));
      if (!peers) continue;
      std::istringstream lines(output_of("python3 " + for_shell(SOURCE_FOLDER "/bench/blur.py") + " " +
                                         std::to_string(side) + " " + std::to_string(calls) + " " +
                                         std::to_string(timed_baselines().threads())));
      their_samples.insert(their_samples.end(), std::istream_iterator<double>(lines), {});
    }
    return Comparison{heading, timing_of(our_samples), peers ? std::optional(timing_of(their_samples)) : std::nullopt};
  };
  return {{"3×3 separable blur, 4096², float, again", "Halide, tiled by hand", 1.2, 0.95}, measure};
}
