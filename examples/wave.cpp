// A drop falls into a square pool, and its rings come back from the walls.
#include "picture.hpp"
#include "progress_bar.hpp"

#include <algorithm>

namespace {

using Water = es::Matrix<double>;
constexpr int side = 120;
constexpr int steps = 130;
constexpr double speed_squared = 0.25; // The speed is in grid points per step.

Water next_surface(const Water& now, const Water& before) {
  const auto curvature = [](auto at) { return at(-1, 0) + at(1, 0) + at(0, -1) + at(0, 1) - 4 * at(0, 0); };
  return 2 * now - before + speed_squared * es::stencil(now, es::boundary::clamp, curvature);
}

std::vector<double> by_plain_loops(std::vector<double> now) {
  std::vector<double> before = now;
  const auto at = [&](int y, int x) { return now[(std::clamp(y, 0, side - 1) * side) + std::clamp(x, 0, side - 1)]; };
  for (int step = 0; step < steps; ++step, std::swap(now, before)) {
    for (int point = 0; point < side * side; ++point) {
      const int y = point / side;
      const int x = point % side;
      const double curvature = at(y - 1, x) + at(y + 1, x) + at(y, x - 1) + at(y, x + 1) - 4 * now[point];
      before[point] = 2 * now[point] - before[point] + speed_squared * curvature;
    }
  }
  return now;
}

bool simulate(const es::Engine& engine) {
  const auto drop = engine.run(es::generate({side, side}, [](es::Index y, es::Index x) {
    return 10 * es::exp(es::cast<double>((y - 40) * (y - 40) + (x - 45) * (x - 45)) / -12);
  }));
  const auto [now, before] =
      es::iterate(steps, std::tuple{es::use(drop), es::use(drop)}, es::with_history(next_surface));
  const auto surface = engine.run(now);
  const bool agrees =
      es::run(es::converged(1e-12)(es::use(surface), es::use(by_plain_loops(drop.to_vector()), {side, side})));
  say() << (agrees ? "agrees" : "DIFFERS") << " with plain C++\n";
  save_picture("wave.png", es::use(surface), 4);
  return agrees;
}

} // namespace

int main() { return with_progress_bar(simulate); }
