#include "derivatives/differences.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

namespace {

constexpr double difference_step = 1e-6;

const es::Engine& reference_engine() { return every_configuration().front().engine; }

Doubles moved_along(Doubles x, const Doubles& direction, double distance) {
  for (std::size_t k = 0; k < x.size(); ++k) x[k] += distance * direction[k];
  return x;
}

Doubles central_difference(const RealFunction& f, const Doubles& x, const Doubles& direction) {
  const auto at = [&](double distance) {
    return reference_engine().run(f(es::use(moved_along(x, direction, distance)))).to_vector();
  };
  Doubles slope = moved_along(at(difference_step), at(-difference_step), -1);
  for (double& each : slope) each /= 2 * difference_step;
  return slope;
}

std::string mismatch_in(const std::string& name, const Doubles& found, const Doubles& wanted) {
  if (found.size() != wanted.size()) return name + " has " + std::to_string(found.size()) + " elements. ";
  double scale = 1;
  for (const double each : wanted) scale = std::max(scale, std::abs(each));
  for (std::size_t k = 0; k < found.size(); ++k) {
    if (!(std::abs(found[k] - wanted[k]) <= 2e-6 * scale))
      return name + "[" + std::to_string(k) + "] is " + std::to_string(found[k]) + ", not " +
             std::to_string(wanted[k]) + ". ";
  }
  return "";
}

} // namespace

Doubles distinct_reals(int count, unsigned seed) {
  std::mt19937 random(seed);
  Doubles numbers;
  for (int k = 0; k < count; ++k)
    numbers.push_back(0.5 + ((k + 0.1 + (static_cast<double>(random() % 1000) / 1300)) / count));
  for (std::size_t k = numbers.size(); k > 1; --k) std::swap(numbers[k - 1], numbers[random() % k]);
  return numbers;
}

void check_at(const Doubles& x, const RealFunction& f, Here here) {
  const Doubles y = reference_engine().run(f(es::use(x))).to_vector();
  const Doubles dx = distinct_reals(static_cast<int>(x.size()), 2);
  const Doubles dy = distinct_reals(static_cast<int>(y.size()), 3);
  const Doubles tangent = central_difference(f, x, dx);
  Doubles cotangent;
  for (std::size_t k = 0; k < x.size(); ++k) {
    Doubles unit(x.size());
    unit[k] = 1;
    const Doubles column = central_difference(f, x, unit);
    cotangent.push_back(std::inner_product(column.begin(), column.end(), dy.begin(), 0.0));
  }
  const RealFunction pulled = [&](const Reals& at) { return std::get<1>(es::vjp(at, es::use(dy), f)); };
  const Reals forward = std::get<1>(es::jvp(es::use(x), es::use(dx), f));
  const std::tuple<Reals, Reals> reverse = es::vjp(es::use(x), es::use(dy), f);
  const auto first = [&](const es::Engine& engine) {
    const auto [found_value, found_tangent, found_cotangent] =
        engine.run(std::get<0>(reverse), forward, std::get<1>(reverse));
    return mismatch_in("the value", found_value.to_vector(), y) +
           mismatch_in("jvp", found_tangent.to_vector(), tangent) +
           mismatch_in("vjp", found_cotangent.to_vector(), cotangent);
  };
  require_everywhere(first, here);

  // A Hessian is symmetric, so both modes give the same product with it.
  const Doubles curvature = central_difference(pulled, x, dx);
  const auto [by_forward, by_reverse] = reference_engine().run(std::get<1>(es::jvp(es::use(x), es::use(dx), pulled)),
                                                               std::get<1>(es::vjp(es::use(x), es::use(dx), pulled)));
  const std::string problem = mismatch_in("jvp of vjp", by_forward.to_vector(), curvature) +
                              mismatch_in("vjp of vjp", by_reverse.to_vector(), curvature);
  if (!problem.empty()) DOCTEST_ADD_FAIL_CHECK_AT(here.file_name(), static_cast<int>(here.line()), problem);
}
