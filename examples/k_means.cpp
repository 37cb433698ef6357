// Lloyd's k-means. The whole iteration, with its test for convergence, is one program.
#include "set_up.hpp"

#include <espalier/espalier.hpp>

#include <iostream>

namespace es = espalier;

namespace {

using Points = es::Matrix<double>;

/// The number of the center nearest to each point. No array of distances is stored.
es::Vector<std::int64_t> nearest(const Points& points, const Points& centers) {
  return es::map(es::rows(points), [&](auto point) {
    return es::argmin(es::map(es::rows(centers), [&](auto center) {
      const auto offset = point - center;
      return es::sum(offset * offset);
    }));
  });
}

/// Moves each center to the mean of its points. A center without points stays where it is.
Points recenter(const Points& points, const Points& centers) {
  const auto owners = nearest(points, centers);
  const auto sums = es::scatter(es::fill(centers.shape(), 0.0), owners, points, std::plus{});
  const auto counts = es::histogram(owners, centers.extent(0));
  return es::imap(centers, [&](auto k, auto axis, auto old) {
    return es::cond(counts[k] > 0, sums(k, axis) / es::cast<double>(counts[k]), old);
  });
}

Points k_means(const Points& points, const Points& first_centers, double tolerance) {
  const auto [centers, movement] = es::while_loop(
      std::tuple{first_centers, es::Exp<double>(2 * tolerance)},
      [&](auto state) { return std::get<1>(state) > tolerance; },
      [&](auto state) {
        const auto moved = recenter(points, std::get<0>(state));
        return std::tuple{moved, es::maximum(es::abs(moved - std::get<0>(state)))};
      });
  return centers;
}

} // namespace

int main() {
  set_up();
  const auto truth = es::use(std::vector<double>{1, 2, 10, 3, 5, 9}, {3, 2});
  const auto points = es::select_rows(truth, es::iota(300000) % 3) + es::random_normal({300000, 2}, 7);
  const auto centers = k_means(points, es::take(points, 3), 1e-6);
  std::cout << "centers:\n" << es::run(es::round(centers * 10) / 10) << '\n';
}
