// The twins that step several coupled grids through time.
#include "../formulas.hpp"
#include "../twins.hpp"

#include <algorithm>
#include <array>

namespace {

struct CavityPoint {
  const double* center;
  double operator()(int i, int j) const { return center[i * cavity::side + j]; }
};

void relax_pressure(const double* p, const double* b, double* next) {
  using namespace cavity;
#pragma omp parallel for
  for (long i = 1; i < last; ++i) {
    for (long x = i * side + 1; x < i * side + last; ++x) next[x] = relaxed(CavityPoint{&p[x]}, CavityPoint{&b[x]});
    next[i * side] = next[i * side + 1];
    next[i * side + last] = next[i * side + last - 1];
  }
  std::copy_n(&next[side], side, next);
}

} // namespace

Problem<double> twins::cavity_flow() {
  using namespace cavity;
  static_assert(time_steps % 2 == 0, "the last step must write to `out`");
  const Extents shape{side, side};
  const DoubleArray rest(shape), b(shape), out(shape);
  const std::array spares{DoubleArray(shape), DoubleArray(shape), DoubleArray(shape), DoubleArray(shape),
                          DoubleArray(shape)};
  const auto twin = [=] {
    double *u = out.data(), *v = spares[0].data(), *p = spares[1].data();
    double *next_u = spares[2].data(), *next_v = spares[3].data(), *next_p = spares[4].data();
    for (double* grid : {u, v, p, next_u, next_v, next_p}) std::ranges::copy(rest, grid);
    for (int step = 0; step < time_steps; ++step, std::swap(u, next_u), std::swap(v, next_v)) {
#pragma omp parallel for
      for (long i = 1; i < last; ++i)
        for (long x = i * side + 1; x < i * side + last; ++x) b[x] = source(CavityPoint{&u[x]}, CavityPoint{&v[x]});
      for (int k = 0; k < pressure_steps; ++k, std::swap(p, next_p)) relax_pressure(p, b.data(), next_p);
#pragma omp parallel for
      for (long i = 1; i < last; ++i) {
        for (long x = i * side + 1; x < i * side + last; ++x) {
          const CavityPoint at_u{&u[x]}, at_v{&v[x]}, at_p{&p[x]};
          next_u[x] = moved(at_u, at_u, at_v, ddx(at_p));
          next_v[x] = moved(at_v, at_u, at_v, ddy(at_p));
        }
      }
      std::fill_n(&next_u[last * side], side, 1);
    }
  };
  return {{rest}, out, twin};
}

Problem<double> twins::fdtd_2d() {
  constexpr long m = 400, n = 500;
  const DoubleArray start_ex = random_array({m, n}, 1), start_ey = random_array({m, n}, 2),
                    start_hz = random_array({m, n}, 3);
  const DoubleArray signal = random_array({steps_of::fdtd_2d}, 4), ex({m, n}), ey({m, n}), hz({m, n});
  const auto twin = [=] {
    std::ranges::copy(start_ex, ex.begin());
    std::ranges::copy(start_ey, ey.begin());
    std::ranges::copy(start_hz, hz.begin());
    for (const double value : signal) {
      std::fill_n(ey.begin(), n, value);
#pragma omp parallel for
      for (long i = 0; i < m; ++i) {
        if (i > 0)
          for (long x = i * n; x < i * n + n; ++x) ey[x] -= 0.5 * (hz[x] - hz[x - n]);
        for (long x = i * n + 1; x < i * n + n; ++x) ex[x] -= 0.5 * (hz[x] - hz[x - 1]);
      }
#pragma omp parallel for
      for (long i = 0; i < m - 1; ++i)
        for (long x = i * n; x < i * n + n - 1; ++x) hz[x] -= 0.7 * (ex[x + 1] - ex[x] + ey[x + n] - ey[x]);
    }
  };
  return {{start_ex, start_ey, start_hz, signal}, hz, twin};
}
