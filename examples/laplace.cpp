// The temperature of a square plate whose top edge is heated, by three methods.
#include "picture.hpp"
#include "progress_bar.hpp"
#include "set_up.hpp"

#include <cmath>
#include <numbers>

namespace {

using Plate = es::Matrix<double>;
constexpr int side = 63;
constexpr double angle = std::numbers::pi / (side + 1);

// The known solution. The heated edge lies at `y` = -1.
es::Exp<double> exact(const es::Index& y, const es::Index& x) {
  return es::sin(es::cast<double>(x + 1) * angle) * es::sinh(es::cast<double>(side - y) * angle) /
         std::sinh(std::numbers::pi);
}

bool solve(const es::Engine& engine) {
  const auto cold = es::boundary::constant(0);
  const auto heated = [](const es::Index&, const es::Index& x) { return es::sin(es::cast<double>(x + 1) * angle); };
  const auto edges = es::boundary::per_axis(es::boundary::sides(heated, cold), cold);
  const auto average = [](auto at) { return 0.25 * (at(-1, 0) + at(1, 0) + at(0, -1) + at(0, 1)); };
  const auto overshoot = [=](auto at) { return at(0, 0) + 2 / (1 + std::sin(angle)) * (average(at) - at(0, 0)); };

  const std::pair<std::string, std::function<Plate(const Plate&)>> methods[] = {
      {"jacobi", [&](const Plate& plate) { return es::stencil(plate, edges, average); }},
      {"gauss_seidel", [&](const Plate& plate) { return es::sweep(plate, edges, average); }},
      {"red_black", [&](const Plate& plate) {
         return es::sweep_if(es::sweep_if(plate, es::Checkerboard::red, edges, overshoot), es::Checkerboard::black,
                             edges, overshoot);
       }}};
  bool are_right = true;
  for (const auto& [name, step] : methods) {
    const auto [plate, steps] =
        engine.run(es::iterate_until(es::fill({side, side}, 0.0), es::converged(1e-8) || es::n_times(20000), step));
    const double error = es::run(es::largest_change()(es::use(plate), es::generate({side, side}, exact)));
    say() << name << ": " << steps << " steps, " << (error < 1e-4 ? "within" : "NOT within")
          << " 1e-4 of the known solution\n";
    are_right = are_right && error < 1e-4;
    save_picture("laplace_" + name + ".png", es::use(plate), 6);
  }
  return are_right;
}

} // namespace

int main() {
  set_up();
  return with_progress_bar(solve);
}
