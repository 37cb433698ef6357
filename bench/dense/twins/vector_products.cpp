// The twins that multiply matrices by vectors.
#include "../formulas.hpp"
#include "../twins.hpp"
#include "dot.hpp"

#include <algorithm>

Problem<double> twins::atax() {
  constexpr long m = 5000, n = 6000;
  const DoubleArray a = random_array({m, n}, 1), x = random_array({n}, 2), out({n});
  const auto twin = [=] {
    double sums[n] = {};
#pragma omp parallel for reduction(+ : sums)
    for (long i = 0; i < m; ++i) {
      const double factor = dot(&a[i * n], x.data(), n);
      for (long j = 0; j < n; ++j) sums[j] += factor * a[i * n + j];
    }
    std::ranges::copy(sums, out.begin());
  };
  return {{a, x}, out, twin};
}

Problem<double> twins::bicg() {
  constexpr long m = 4000, n = 4500;
  const DoubleArray a = random_array({m, n}, 1), p = random_array({n}, 2), r = random_array({m}, 3), out({n + m});
  const auto twin = [=] {
    double sums[n] = {};
#pragma omp parallel for reduction(+ : sums)
    for (long i = 0; i < m; ++i) {
      out[n + i] = dot(&a[i * n], p.data(), n);
      const double factor = r[i];
      for (long j = 0; j < n; ++j) sums[j] += factor * a[i * n + j];
    }
    std::ranges::copy(sums, out.begin());
  };
  return {{a, p, r}, out, twin};
}

// The updated matrix is not a result, so the twin stores only one row of it at a time.
Problem<double> twins::gemver() {
  constexpr long n = 3500;
  const DoubleArray a = random_array({n, n}, 1), u1 = random_array({n}, 2), v1 = random_array({n}, 3);
  const DoubleArray u2 = random_array({n}, 4), v2 = random_array({n}, 5), y = random_array({n}, 6);
  const DoubleArray z = random_array({n}, 7), out({n});
  const auto twin = [=] {
    double x[n];
    std::ranges::copy(z, x);
#pragma omp parallel for reduction(+ : x)
    for (long i = 0; i < n; ++i) {
      const double factor = scale::beta * y[i], first = u1[i], second = u2[i];
      for (long j = 0; j < n; ++j) x[j] += factor * (a[i * n + j] + first * v1[j] + second * v2[j]);
    }
#pragma omp parallel for
    for (long i = 0; i < n; ++i) {
      double row[n];
      for (long j = 0; j < n; ++j) row[j] = a[i * n + j] + u1[i] * v1[j] + u2[i] * v2[j];
      out[i] = scale::alpha * dot(row, x, n);
    }
  };
  return {{a, u1, v1, u2, v2, y, z}, out, twin};
}

// Euler steps of x' = x·a - x³.
Problem<double> twins::oscillators() {
  constexpr long n = 16;
  const DoubleArray a = random_array({n, n}, 1, -1, 1), start = random_array({n}, 2), out({n});
  const auto twin = [=] {
    double x[n];
    std::ranges::copy(start, x);
    for (int step = 0; step < steps_of::oscillators; ++step) {
      double pull[n] = {};
      for (long k = 0; k < n; ++k) {
#pragma omp simd
        for (long j = 0; j < n; ++j) pull[j] += x[k] * a[k * n + j];
      }
#pragma omp simd
      for (long j = 0; j < n; ++j) x[j] += oscillator_time_step * (pull[j] - x[j] * x[j] * x[j]);
    }
    std::ranges::copy(x, out.begin());
  };
  return {{a, start}, out, twin};
}
