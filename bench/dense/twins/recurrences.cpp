// The twins that run a recurrence along each row or column of a grid.
#include "../formulas.hpp"
#include "../twins.hpp"

#include <algorithm>

namespace {

/// Solves a tridiagonal system down each column of `u`, and writes the solutions transposed. It uses one thread,
/// because two were slower.
void adi_half_step(const DoubleArray& u, const DoubleArray& out, const DoubleArray& q, long n, double a, double b,
                   double d) {
  constexpr long block = 64;
  std::vector<double> p(n), pivot(n);
  for (long j = 1; j < n - 1; ++j) {
    pivot[j] = a * p[j - 1] + b;
    p[j] = -a / pivot[j];
  }
  for (long begin = 1; begin < n - 1; begin += block) {
    const long end = std::min(begin + block, n - 1);
    for (long j = 1; j < n - 1; ++j) {
      for (long i = begin; i < end; ++i) {
        q[j * n + i] =
            (-d * u[j * n + i - 1] + (1 + 2 * d) * u[j * n + i] - d * u[j * n + i + 1] - a * q[(j - 1) * n + i]) /
            pivot[j];
      }
    }
    for (long j = n - 2; j > 0; --j)
      for (long i = begin; i < end; ++i) out[i * n + j] = q[j * n + i] += p[j] * q[(j + 1) * n + i];
  }
}

constexpr long image_rows = 3000, image_columns = 1500;

void filter_rows(const DoubleArray& image, const DoubleArray& out) {
  using namespace deriche_filter;
#pragma omp parallel for
  for (long i = 0; i < image_rows; ++i) {
    double y1 = 0, y2 = 0, x1 = 0, x2 = 0;
    const double* x = &image[i * image_columns];
    double* row = &out[i * image_columns];
    for (long j = 0; j < image_columns; ++j) {
      const double y = a1 * x[j] + a2 * x1 + b1 * y1 + b2 * y2;
      row[j] = y;
      x1 = x[j];
      y2 = y1;
      y1 = y;
    }
    y1 = y2 = x1 = 0;
    for (long j = image_columns - 1; j >= 0; --j) {
      const double y = a3 * x1 + a4 * x2 + b1 * y1 + b2 * y2;
      row[j] += y;
      x2 = x1;
      x1 = x[j];
      y2 = y1;
      y1 = y;
    }
  }
}

void filter_columns(const DoubleArray& image, const DoubleArray& out) {
  using namespace deriche_filter;
  constexpr long block = image_columns / 2;
#pragma omp parallel for
  for (long begin = 0; begin < image_columns; begin += block) {
    double y1[block] = {}, y2[block] = {}, x1[block] = {}, x2[block] = {};
    for (long i = 0; i < image_rows; ++i) {
      for (long j = 0; j < block; ++j) {
        const double x = image[i * image_columns + begin + j], y = a1 * x + a2 * x1[j] + b1 * y1[j] + b2 * y2[j];
        out[i * image_columns + begin + j] = y;
        x1[j] = x;
        y2[j] = y1[j];
        y1[j] = y;
      }
    }
    for (long j = 0; j < block; ++j) y1[j] = y2[j] = x1[j] = 0;
    for (long i = image_rows - 1; i >= 0; --i) {
      for (long j = 0; j < block; ++j) {
        const double y = a3 * x1[j] + a4 * x2[j] + b1 * y1[j] + b2 * y2[j];
        out[i * image_columns + begin + j] += y;
        x2[j] = x1[j];
        x1[j] = image[i * image_columns + begin + j];
        y2[j] = y1[j];
        y1[j] = y;
      }
    }
  }
}

} // namespace

Problem<double> twins::adi() {
  constexpr long n = 500;
  const DoubleArray start = random_array({n, n}, 1), u({n, n}), v({n, n}, 1), q({n, n}, 1);
  for (long i = 0; i < n; ++i) start[i] = start[i * n] = start[i * n + n - 1] = start[(n - 1) * n + i] = 1;
  const auto twin = [=] {
    using namespace diffusion;
    std::ranges::copy(start, u.begin());
    for (int step = 0; step < steps_of::adi; ++step) {
      adi_half_step(u, v, q, n, -first / 2, 1 + first, -second / 2);
      adi_half_step(v, u, q, n, -second / 2, 1 + second, -first / 2);
    }
  };
  return {{start}, u, twin};
}

Problem<double> twins::deriche() {
  const Extents shape{image_rows, image_columns};
  const DoubleArray image = random_array(shape, 1), between(shape), out(shape);
  const auto twin = [=] {
    filter_rows(image, between);
    filter_columns(between, out);
  };
  return {{image}, out, twin};
}

// The Thomas algorithm in each vertical column of a grid, which is the core of NPBench's vadv.
Problem<double> twins::tridiagonal() {
  constexpr long side = 128, height = 160;
  const Extents shape{side, side, height};
  const DoubleArray a = random_array(shape, 1), b = random_array(shape, 2, 3, 4), c = random_array(shape, 3);
  const DoubleArray d = random_array(shape, 4), x(shape);
  const auto twin = [=] {
#pragma omp parallel for
    for (long column = 0; column < side * side; ++column) {
      const long base = column * height;
      double upper[height], right[height], last_upper = 0, last_right = 0, next = 0;
      for (long k = 0; k < height; ++k) {
        const double inverse = 1 / (b[base + k] - a[base + k] * last_upper);
        upper[k] = last_upper = c[base + k] * inverse;
        right[k] = last_right = (d[base + k] - a[base + k] * last_right) * inverse;
      }
      for (long k = height - 1; k >= 0; --k) x[base + k] = next = right[k] - upper[k] * next;
    }
  };
  return {{a, b, c, d}, x, twin};
}
