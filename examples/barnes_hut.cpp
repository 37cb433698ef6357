// Barnes-Hut in the unit square. Each body walks a quadtree with a stack of its own, all within one kernel.
#include <espalier/espalier.hpp>

#include <iostream>

namespace es = espalier;

namespace {

using Point = std::complex<double>;
using Points = es::Vector<Point>;

constexpr int depth = 5;
constexpr double softening = 1e-4;

// The tree is complete, and the children of cell c are 4c + 1 to 4c + 4.
constexpr int first_leaf = ((1 << (2 * depth)) - 1) / 3;

es::Index cell_of(const es::Exp<Point>& p, const es::Index& level) {
  const auto digit = [](auto coordinate, auto k) { return es::cast<std::int64_t>(es::ldexp(coordinate, k + 1)) & 1; };
  const auto descend = [&](auto state) {
    const auto [cell, k] = state;
    return std::tuple{4 * cell + 1 + digit(p.real(), k) + 2 * digit(p.imag(), k), k + 1};
  };
  return std::get<0>(es::iterate(level, std::tuple{es::Index{0}, es::Index{0}}, descend));
}

auto pull(const auto& offset) { return offset / es::pow(es::norm(offset) + softening, 1.5); }

/// A cell counts as one body if its side is less than `angle` times its distance.
Points accelerations(const Points& bodies, const es::Exp<double>& angle) {
  const auto levels = [](auto) { return depth + 1; };
  const auto cells = es::expand(bodies, levels, cell_of);
  const auto masses = es::histogram(cells, 4 * first_leaf + 1);
  const auto sums = es::scatter(es::fill(masses.size(), Point()), cells,
                                es::expand(bodies, levels, [](auto p, auto) { return p; }), std::plus{});
  const auto leaves =
      es::unconcat(es::sort_by(bodies, [](auto p) { return cell_of(p, depth); }), es::drop(masses, first_leaf));

  return es::map(bodies, [&](es::Exp<Point> p) {
    const auto visit = [&](auto state) {
      const auto [stack, height, total] = state;
      const auto cell = stack[height - 1];
      const auto mass = es::cast<double>(masses[cell]);
      const auto offset = sums[cell] / es::max(mass, 1) - p;
      const auto side = es::ldexp(1.0, -((es::bit_width(3 * cell + 1) - 1) / 2));
      const auto is_far = mass == 0 || side < angle * es::abs(offset);
      auto children = stack;
      for (int k = 0; k < 4; ++k) children = es::update(children, height - 1 + k, 4 * cell + 1 + k);
      const auto added = es::cond(is_far, mass * pull(offset), es::sum(pull(leaves[cell - first_leaf] - p)));
      return es::cond(is_far || cell >= first_leaf, std::tuple{stack, height - 1, total + added},
                      std::tuple{children, height + 3, total});
    };
    const std::tuple root{es::fill(3 * depth + 1, es::Index{0}), es::Index{1}, es::Exp<Point>()};
    return std::get<2>(es::while_loop(root, [](auto state) { return std::get<1>(state) > 0; }, visit));
  });
}

} // namespace

int main() {
  const auto bodies = es::run(es::complex(es::random_uniform(2000, 1), es::pow(es::random_uniform(2000, 2), 2)));
  const auto compiled = es::compile(accelerations);
  for (const auto& [angle, tolerance] : {std::pair(0.0, 1e-12), std::pair(0.5, 0.02)}) {
    double error = 0;
    double size = 0;
    for (std::int64_t k = 0; const Point found : compiled(bodies, angle)) {
      Point exact;
      for (const Point other : bodies)
        exact += (other - bodies[k]) / std::pow(std::norm(other - bodies[k]) + softening, 1.5);
      error += std::abs(found - exact);
      size += std::abs(exact);
      ++k;
    }
    std::cout << "angle " << angle << (error < tolerance * size ? ": within " : ": not within ") << tolerance
              << " of all pairs in plain C++\n";
  }
}
