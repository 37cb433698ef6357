// The twins that apply a stencil to one grid. Those that swap two buffers take an even number of steps.
#include "../formulas.hpp"
#include "../twins.hpp"

#include <algorithm>
#include <bit>

Problem<double> twins::jacobi_1d() {
  constexpr long n = 32000;
  const DoubleArray start = random_array({n}, 1), out({n}), spare({n});
  const auto twin = [=] {
    std::ranges::copy(start, spare.begin());
    std::ranges::copy(start, out.begin());
#pragma omp parallel
    {
      double *u = out.data(), *v = spare.data();
      for (int step = 0; step < steps_of::jacobi_1d; ++step, std::swap(u, v)) {
#pragma omp for
        for (long i = 1; i < n - 1; ++i) v[i] = 0.33333 * (u[i - 1] + u[i] + u[i + 1]);
      }
    }
  };
  return {{start}, out, twin};
}

Problem<double> twins::jacobi_2d() {
  constexpr long n = 700;
  const DoubleArray start = random_array({n, n}, 1), out({n, n}), spare({n, n});
  const auto twin = [=] {
    std::ranges::copy(start, spare.begin());
    std::ranges::copy(start, out.begin());
    double *u = out.data(), *v = spare.data();
    for (int step = 0; step < steps_of::jacobi_2d; ++step, std::swap(u, v)) {
#pragma omp parallel for
      for (long i = 1; i < n - 1; ++i)
        for (long x = i * n + 1; x < i * n + n - 1; ++x)
          v[x] = 0.2 * (u[x] + u[x - 1] + u[x + 1] + u[x + n] + u[x - n]);
    }
  };
  return {{start}, out, twin};
}

Problem<double> twins::heat_3d() {
  constexpr long n = 120;
  const DoubleArray start = random_array({n, n, n}, 1), out({n, n, n}), spare({n, n, n});
  const auto twin = [=] {
    std::ranges::copy(start, spare.begin());
    std::ranges::copy(start, out.begin());
    double *u = out.data(), *v = spare.data();
    for (int step = 0; step < steps_of::heat_3d; ++step, std::swap(u, v)) {
#pragma omp parallel for
      for (long i = 1; i < n - 1; ++i) {
        for (long j = 1; j < n - 1; ++j) {
          for (long k = 1; k < n - 1; ++k) {
            const long x = (i * n + j) * n + k;
            const double c = u[x];
            v[x] = c + 0.125 * (u[x + n * n] - 2 * c + u[x - n * n]) + 0.125 * (u[x + n] - 2 * c + u[x - n]) +
                   0.125 * (u[x + 1] - 2 * c + u[x - 1]);
          }
        }
      }
    }
  };
  return {{start}, out, twin};
}

// Leapfrog steps of a membrane that starts at rest. Its grids have a border of zeros, and each step overwrites the
// older one.
Problem<double> twins::wave() {
  constexpr long n = 700, width = n + 2;
  const DoubleArray start = random_array({n, n}, 1), one({width, width}), other({width, width}), out({n, n});
  const auto twin = [=] {
    double *now = &one[width + 1], *before = &other[width + 1];
    for (long i = 0; i < n; ++i)
      for (double* grid : {now, before}) std::copy_n(&start[i * n], n, &grid[i * width]);
    for (int step = 0; step < steps_of::wave; ++step, std::swap(now, before)) {
#pragma omp parallel for
      for (long i = 0; i < n; ++i) {
        for (long x = i * width; x < i * width + n; ++x) {
          before[x] =
              2 * now[x] - before[x] + 0.25 * (now[x - width] + now[x + width] + now[x - 1] + now[x + 1] - 4 * now[x]);
        }
      }
    }
    for (long i = 0; i < n; ++i) std::copy_n(&now[i * width], n, &out[i * n]);
  };
  return {{start}, out, twin};
}

// Horizontal diffusion with a flux limiter, in one pass.
Problem<double> twins::hdiff() {
  constexpr long n = 256, height = 64, east = height, south = (n + 4) * height;
  const DoubleArray field = random_array({n + 4, n + 4, height}, 1), weight = random_array({n, n, height}, 2);
  const DoubleArray out({n, n, height});
  const auto twin = [=] {
    const auto laplacian = [](const double* at) { return 4 * *at - (at[south] + at[-south] + at[east] + at[-east]); };
    const auto flux = [=](const double* at, long step) {
      const double change = laplacian(at + step) - laplacian(at);
      // GCC vectorizes this choice as a mask, but not as `?:`.
      const std::int64_t keeps = -static_cast<std::int64_t>(change * (at[step] - *at) <= 0);
      return std::bit_cast<double>(std::bit_cast<std::int64_t>(change) & keeps);
    };
#pragma omp parallel for
    for (long i = 0; i < n; ++i) {
      const double *row = &field[(i + 2) * south + 2 * east], *weights = &weight[i * n * height];
      double* result = &out[i * n * height];
#pragma omp simd
      for (long x = 0; x < n * height; ++x) {
        const double* at = row + x;
        result[x] =
            *at - weights[x] * (flux(at, south) - flux(at - south, south) + flux(at, east) - flux(at - east, east));
      }
    }
  };
  return {{field, weight}, out, twin};
}
