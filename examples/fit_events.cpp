// Calibrates a detector. Each event is a row of hits, and their corrected energies should add up to the event's own.
#include "picture.hpp"

#include <iomanip>

namespace {

using Real = es::Exp<double>;
using Reals = es::Vector<double>;

struct Response {
  double gain, exponent;
};
ESPALIER_STRUCT(Response, gain, exponent);

Reals energies(const es::Vector<Reals>& events, const es::Exp<Response>& response) {
  return es::map(events, [&](const Reals& hits) { return response.gain * es::sum(es::pow(hits, response.exponent)); });
}

} // namespace

int main() {
  constexpr int count = 2000;
  const auto lengths = es::cast<int>(9 * es::random_uniform<double>(count, 1));
  const auto stored = es::run(es::unconcat(0.1 + (3 * es::random_uniform<double>(es::sum(lengths), 2)), lengths));
  const auto events = es::use(stored);
  const Reals measured =
      es::use(es::run(energies(events, Response{1.3, 0.8}) + (0.2 * es::random_normal<double>(count, 3))));

  const auto misfit = [&](const es::Exp<Response>& response) {
    const Reals errors = energies(events, response) - measured;
    return es::mean(errors * errors);
  };
  const auto descend = [&](const es::Exp<Response>& now) {
    const auto slope = es::grad(now, misfit);
    return es::Exp<Response>{now.gain - (0.005 * slope.gain), now.exponent - (0.005 * slope.exponent)};
  };
  const Response fitted = es::run(es::iterate(500, es::Exp(Response{1, 1}), descend));
  std::cout << std::fixed << std::setprecision(1) << "gain " << fitted.gain << ", exponent " << fitted.exponent << '\n';

  // Each event is a point, with its measured energy to the right and its fitted energy upward.
  constexpr int side = 150;
  const auto pixel = [](const Reals& energy) { return es::clamp(es::cast<int>(energy * 7), 0, side - 1); };
  const auto counts =
      es::histogram(((side - 1 - pixel(energies(events, fitted))) * side) + pixel(measured), side * side);
  save_picture("fit.png", es::reshape(es::cast<double>(counts) / 3, {side, side}), 3);
}
