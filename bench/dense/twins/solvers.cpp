// The twins that factor a matrix or solve a system, one row or column after another. Those without OpenMP have steps
// that are too small for threads.
#include "../twins.hpp"
#include "dot.hpp"

#include <algorithm>
#include <cmath>

namespace {

/// A random matrix whose diagonal is so large that no solver needs to pivot.
DoubleArray diagonally_dominant(long n) {
  DoubleArray a = random_array({n, n}, 1);
  for (long i = 0; i < n; ++i) a[i * n + i] += static_cast<double>(n);
  return a;
}

[[gnu::noinline]] double dot_backward(const double* a, const double* b, long n) {
  double sum = 0;
#pragma omp simd reduction(+ : sum)
  for (long k = 0; k < n; ++k) sum += a[-k] * b[k];
  return sum;
}

} // namespace

Problem<double> twins::cholesky() {
  constexpr long n = 800;
  const DoubleArray a = diagonally_dominant(n), lower({n, n});
  for (long i = 0; i < n; ++i)
    for (long j = 0; j < i; ++j) a[j * n + i] = a[i * n + j];
  const auto twin = [=] {
    for (long i = 0; i < n; ++i) {
      for (long j = 0; j <= i; ++j) {
        const double sum = dot(&lower[i * n], &lower[j * n], j);
        lower[i * n + j] = i == j ? std::sqrt(a[i * n + i] - sum) : (a[i * n + j] - sum) / lower[j * n + j];
      }
    }
  };
  return {{a}, lower, twin};
}

Problem<double> twins::lu() {
  constexpr long n = 600;
  const DoubleArray a = diagonally_dominant(n), out({n, n});
  const auto twin = [=] {
    std::ranges::copy(a, out.begin());
    for (long k = 0; k < n; ++k) {
#pragma omp parallel for
      for (long i = k + 1; i < n; ++i) {
        const double factor = out[i * n + k] /= out[k * n + k];
        for (long j = k + 1; j < n; ++j) out[i * n + j] -= factor * out[k * n + j];
      }
    }
  };
  return {{a}, out, twin};
}

Problem<double> twins::gram_schmidt() {
  constexpr long m = 500, n = 350;
  const DoubleArray a = random_array({m, n}, 1, -1, 1), q({m, n});
  const auto twin = [=] {
    std::ranges::copy(a, q.begin());
    for (long k = 0; k < n; ++k) {
      double square = 0, r[n] = {};
      for (long i = 0; i < m; ++i) square += q[i * n + k] * q[i * n + k];
      const double norm = std::sqrt(square);
      for (long i = 0; i < m; ++i) {
        const double factor = q[i * n + k] /= norm;
        for (long j = k + 1; j < n; ++j) r[j] += factor * q[i * n + j];
      }
      for (long i = 0; i < m; ++i) {
        const double factor = q[i * n + k];
        for (long j = k + 1; j < n; ++j) q[i * n + j] -= factor * r[j];
      }
    }
  };
  return {{a}, q, twin};
}

Problem<double> twins::trisolv() {
  constexpr long n = 4500;
  const DoubleArray lower = diagonally_dominant(n), b = random_array({n}, 2), x({n});
  const auto twin = [=] {
    for (long i = 0; i < n; ++i) x[i] = (b[i] - dot(&lower[i * n], x.data(), i)) / lower[i * n + i];
  };
  return {{lower, b}, x, twin};
}

Problem<double> twins::durbin() {
  constexpr long n = 12000;
  static_assert(n % 2 == 0, "the last step must write to `out`");
  const DoubleArray r({n}), spare({n}), out({n});
  for (int i = 0; i < n; ++i) r[i] = 0.5 / (i + 2);
  const auto twin = [=] {
    double *y = spare.data(), *next = out.data();
    double alpha = y[0] = -r[0], beta = 1;
    for (long k = 1; k < n; ++k, std::swap(y, next)) {
      const double sum = dot_backward(&r[k - 1], y, k);
      beta *= 1 - alpha * alpha;
      alpha = -(r[k] + sum) / beta;
      for (long i = 0; i < k; ++i) next[i] = y[i] + alpha * y[k - 1 - i];
      next[k] = alpha;
    }
  };
  return {{r}, out, twin};
}

Problem<int> twins::floyd_warshall() {
  constexpr long n = 800;
  const SharedArray<int> edges = random_array<int>({n, n}, 1, 1, 1000), path({n, n});
  const auto twin = [=] {
    std::ranges::copy(edges, path.begin());
    for (long k = 0; k < n; ++k) {
#pragma omp parallel for
      for (long i = 0; i < n; ++i) {
        if (i == k) continue;
        const int first = path[i * n + k];
        for (long j = 0; j < n; ++j) path[i * n + j] = std::min(path[i * n + j], first + path[k * n + j]);
      }
    }
  };
  return {{edges}, path, twin, 0};
}
