// Finds where a plate was heated from its temperatures afterward, by gradient descent through the simulation.
#include "picture.hpp"

namespace {

using Plate = es::Matrix<double>;
constexpr int side = 48;
constexpr int steps = 40;

Plate heated(const Plate& source) {
  const auto spread = [](auto at) { return 0.2 * (at(-1, 0) + at(1, 0) + at(0, -1) + at(0, 1) + at(0, 0)); };
  return es::iterate(steps, es::fill({side, side}, 0.0), [&](const Plate& now) {
    return es::stencil(now, es::boundary::clamp, spread) + (source / steps);
  });
}

} // namespace

int main() {
  const Plate hidden = es::generate({side, side}, [](es::Index y, es::Index x) {
    const auto spot = [&](int row, int column) {
      return es::exp(es::cast<double>(((y - row) * (y - row)) + ((x - column) * (x - column))) / -6);
    };
    return spot(14, 30) + (0.6 * spot(32, 15));
  });
  const Plate measured = es::use(es::run(heated(hidden)));

  const auto misfit = [&](const Plate& source) {
    const Plate errors = heated(source) - measured;
    return es::sum(errors * errors);
  };
  const auto descend = [&](const Plate& source) { return es::max(source - (0.9 * es::grad(source, misfit)), 0); };
  const Plate found = es::use(es::run(es::iterate(300, es::fill({side, side}, 0.0), descend)));

  const auto [hottest, error] = es::run(es::argmax(es::flatten(found)), es::maximum(es::abs(found - hidden)));
  std::cout << "the hottest point is (" << hottest / side << ", " << hottest % side << "), and the source is "
            << (error < 0.05 ? "recovered" : "NOT recovered") << '\n';
  // The true source, the measured temperatures, and the source that was found.
  save_picture("heat_source.png", es::concat(es::concat(hidden, 3 * measured, es::Axis{1}), found, es::Axis{1}), 4);
}
