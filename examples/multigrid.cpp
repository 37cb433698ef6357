// Solves Poisson's equation by V-cycles, whose number does not grow with the grid. A grid holds only the interior
// points.
#include "picture.hpp"
#include "progress_bar.hpp"

namespace {

using Grid = es::Matrix<double>;
const auto zero_edges = es::boundary::constant(0);
constexpr auto around = [](auto at) { return at(-1, 0) + at(1, 0) + at(0, -1) + at(0, 1); };

/// One red-black Gauss-Seidel step toward the solution of `4 u - around(u) = f`.
Grid smoothed(const Grid& u, const Grid& f) {
  const auto relax = [](auto own, auto source) { return 0.25 * (around(own) + source(0, 0)); };
  return es::sweep_if(es::sweep_if(u, f, es::Checkerboard::red, zero_edges, relax), f, es::Checkerboard::black,
                      zero_edges, relax);
}

Grid restricted(const Grid& fine) {
  return es::generate({fine.extent(0) / 2, fine.extent(1) / 2}, [&](es::Index y, es::Index x) {
    const auto row = [&](int dy) {
      return fine(2 * y + dy, 2 * x) + 2 * fine(2 * y + dy, 2 * x + 1) + fine(2 * y + dy, 2 * x + 2);
    };
    return 0.25 * (row(0) + 2 * row(1) + row(2));
  });
}

Grid corrected(const Grid& u, const Grid& coarse) {
  const auto at = [&](const es::Index& y, const es::Index& x) {
    return es::cond(y >= 0 && x >= 0 && y < coarse.extent(0) && x < coarse.extent(1), coarse(y, x), 0);
  };
  return es::imap(u, [&](es::Index y, es::Index x, auto own) {
    const auto row = [&](const es::Index& line) { return at(line, (x - 1) >> 1) + at(line, x >> 1); };
    return own + 0.25 * (row((y - 1) >> 1) + row(y >> 1));
  });
}

Grid v_cycle(const Grid& start, const Grid& f, int levels) {
  if (levels == 1) return f / 4;
  const Grid u = es::materialize(smoothed(start, f));
  const Grid coarse = es::materialize(restricted(f - 4 * u + es::stencil(u, zero_edges, around)));
  return es::materialize(smoothed(corrected(u, v_cycle(coarse * 0, coarse, levels - 1)), f));
}

// The solution is a cubic along each axis, for which finite differences are exact.
es::Exp<double> cubic(const es::Exp<double>& t) { return 10 * t * (1 - t) * (1 - 2 * t); }
es::Exp<double> second_derivative(const es::Exp<double>& t) { return 120 * t - 60; }

bool solve(const es::Engine& engine) {
  std::vector<std::int64_t> counts;
  bool are_right = true;
  for (int levels = 7; levels <= 10; ++levels) {
    const int side = (1 << levels) - 1;
    const double h = 1.0 / (side + 1);
    const auto sampled = [&](auto function) {
      const auto place = [&](const es::Index& index) { return es::cast<double>(index + 1) * h; };
      return es::use(
          es::run(es::generate({side, side}, [&](es::Index y, es::Index x) { return function(place(y), place(x)); })));
    };
    const Grid f = sampled(
        [&](auto y, auto x) { return -h * h * (second_derivative(y) * cubic(x) + cubic(y) * second_derivative(x)); });
    const auto [u, cycles] = engine.run(es::iterate_until(f * 0, es::converged(1e-9) || es::n_times(50),
                                                          [&](const Grid& old) { return v_cycle(old, f, levels); }));
    const bool is_right =
        es::run(es::converged(1e-9)(es::use(u), sampled([](auto y, auto x) { return cubic(y) * cubic(x); })));
    say() << side + 2 << " x " << side + 2 << ": " << cycles << " cycles, " << (is_right ? "within" : "NOT within")
          << " 1e-9 of the known solution\n";
    counts.push_back(cycles);
    are_right = are_right && is_right && cycles <= counts[0];
    if (levels == 9) save_picture("multigrid.png", es::use(u));
  }
  say() << (are_right ? "the count does not grow\n" : "something is WRONG\n");
  return are_right;
}

} // namespace

int main() { return with_progress_bar(solve); }
