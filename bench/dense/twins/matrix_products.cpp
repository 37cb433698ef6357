// The twins that multiply matrices by matrices.
#include "../formulas.hpp"
#include "../twins.hpp"
#include "dot.hpp"

#include <algorithm>
#include <limits>

namespace {

/// out = alpha·a·b + beta·c
template <long Rows, long Depth, long Columns>
void multiply_add(double alpha, const DoubleArray& a, const DoubleArray& b, double beta, const DoubleArray& c,
                  const DoubleArray& out) {
#pragma omp parallel for
  for (long i = 0; i < Rows; ++i) {
    for (long j = 0; j < Columns; ++j) out[i * Columns + j] = beta * c[i * Columns + j];
    for (long k = 0; k < Depth; ++k) {
      const double factor = alpha * a[i * Depth + k];
      for (long j = 0; j < Columns; ++j) out[i * Columns + j] += factor * b[k * Columns + j];
    }
  }
}

/// out = a·b
template <long Rows, long Depth, long Columns>
void multiply(const DoubleArray& a, const DoubleArray& b, const DoubleArray& out) {
#pragma omp parallel for
  for (long i = 0; i < Rows; ++i) {
    std::fill_n(&out[i * Columns], Columns, 0);
    for (long k = 0; k < Depth; ++k) {
      const double factor = a[i * Depth + k];
      for (long j = 0; j < Columns; ++j) out[i * Columns + j] += factor * b[k * Columns + j];
    }
  }
}

} // namespace

Problem<double> twins::gemm() {
  constexpr long rows = 800, columns = 900, depth = 1000;
  const DoubleArray a = random_array({rows, depth}, 1), b = random_array({depth, columns}, 2);
  const DoubleArray c = random_array({rows, columns}, 3), out({rows, columns});
  return {{c, a, b}, out, [=] { multiply_add<rows, depth, columns>(scale::alpha, a, b, scale::beta, c, out); }};
}

Problem<double> twins::two_products() {
  constexpr long rows = 400, depth = 550, middle = 450, columns = 600;
  const DoubleArray a = random_array({rows, depth}, 1), b = random_array({depth, middle}, 2);
  const DoubleArray c = random_array({middle, columns}, 3), d = random_array({rows, columns}, 4);
  const DoubleArray product({rows, middle}), out({rows, columns});
  const auto twin = [=] {
    multiply<rows, depth, middle>(a, b, product);
    multiply_add<rows, middle, columns>(scale::alpha, product, c, scale::beta, d, out);
  };
  return {{a, b, c, d}, out, twin};
}

Problem<double> twins::syrk() {
  constexpr long n = 800, m = 700;
  const DoubleArray a = random_array({n, m}, 1), c = random_array({n, n}, 2), out({n, n});
  const auto twin = [=] {
#pragma omp parallel for schedule(dynamic, 8)
    for (long i = 0; i < n; ++i) {
      for (long j = 0; j < n; ++j) {
        out[i * n + j] =
            j > i ? c[i * n + j] : scale::beta * c[i * n + j] + scale::alpha * dot(&a[i * m], &a[j * m], m);
      }
    }
  };
  return {{c, a}, out, twin};
}

Problem<double> twins::syr2k() {
  constexpr long n = 500, m = 450;
  const DoubleArray a = random_array({n, m}, 1), b = random_array({n, m}, 2), c = random_array({n, n}, 3), out({n, n});
  const auto twin = [=] {
#pragma omp parallel for schedule(dynamic, 8)
    for (long i = 0; i < n; ++i) {
      std::copy_n(&c[i * n], n, &out[i * n]);
      for (long j = 0; j <= i; ++j) {
        const double sum = dot(&a[i * m], &b[j * m], m) + dot(&b[i * m], &a[j * m], m);
        out[i * n + j] = scale::beta * c[i * n + j] + scale::alpha * sum;
      }
    }
  };
  return {{c, a, b}, out, twin};
}

Problem<double> twins::trmm() {
  constexpr long m = 600, n = 700;
  const DoubleArray a = random_array({m, m}, 1), b = random_array({m, n}, 2), out({m, n});
  const auto twin = [=] {
#pragma omp parallel for schedule(dynamic, 8)
    for (long i = 0; i < m; ++i) {
      for (long j = 0; j < n; ++j) out[i * n + j] = scale::alpha * b[i * n + j];
      for (long k = i + 1; k < m; ++k) {
        const double factor = scale::alpha * a[k * m + i];
        for (long j = 0; j < n; ++j) out[i * n + j] += factor * b[k * n + j];
      }
    }
  };
  return {{a, b}, out, twin};
}

Problem<double> twins::doitgen() {
  constexpr long planes = 100, rows = 110, n = 128;
  const DoubleArray a = random_array({planes, rows, n}, 1), c = random_array({n, n}, 2), out({planes, rows, n});
  return {{a, c}, out, [=] { multiply<planes * rows, n, n>(a, c, out); }};
}

Problem<double> twins::correlation() {
  constexpr long n = 700, m = 600;
  const DoubleArray data = random_array({n, m}, 1), z({n, m}), out({m, m});
  const auto twin = [=] {
    double mean[m] = {}, norm[m] = {};
    for (long k = 0; k < n; ++k)
      for (long j = 0; j < m; ++j) mean[j] += data[k * m + j] * (1.0 / n);
    for (long k = 0; k < n; ++k)
      for (long j = 0; j < m; ++j) norm[j] += (data[k * m + j] - mean[j]) * (data[k * m + j] - mean[j]);
    for (double& square : norm) square = std::sqrt(square);
#pragma omp parallel for
    for (long k = 0; k < n; ++k)
      for (long j = 0; j < m; ++j) z[k * m + j] = (data[k * m + j] - mean[j]) / norm[j];
#pragma omp parallel for schedule(dynamic, 8)
    for (long i = 0; i < m; ++i) {
      std::fill_n(&out[i * m + i], m - i, 0);
      for (long k = 0; k < n; ++k) {
        const double factor = z[k * m + i];
        for (long j = i; j < m; ++j) out[i * m + j] += factor * z[k * m + j];
      }
      for (long j = i + 1; j < m; ++j) out[j * m + i] = out[i * m + j];
    }
  };
  return {{data}, out, twin};
}

Problem<float> twins::min_plus() {
  constexpr long n = 1024;
  const FloatArray a = random_array<float>({n, n}, 1), b = random_array<float>({n, n}, 2), out({n, n});
  const auto twin = [=] {
#pragma omp parallel for
    for (long i = 0; i < n; ++i) {
      float* __restrict row = &out[i * n];
      std::fill_n(row, n, std::numeric_limits<float>::infinity());
      for (long k = 0; k < n; ++k) {
        const float first = a[i * n + k];
        const float* second = &b[k * n];
#pragma omp simd
        for (long j = 0; j < n; ++j) {
          const float known = row[j], through = first + second[j];
          row[j] = through < known ? through : known;
        }
      }
    }
  };
  return {{a, b}, out, twin, 0};
}
