#include "adaptive_baselines.hpp"

#include <algorithm>
#include <cmath>

namespace {

/// Takes one smoothing step, and returns the largest change of any element.
double smooth(const double* from, double* to) {
  constexpr std::ptrdiff_t n = cube_side;
  double largest = 0;
#pragma omp parallel for collapse(2) schedule(static) reduction(max : largest)
  for (std::ptrdiff_t z = 0; z < n; ++z) {
    for (std::ptrdiff_t y = 0; y < n; ++y) {
      const auto row = [&](std::ptrdiff_t dz, std::ptrdiff_t dy) {
        return from + ((((z + dz + n) % n * n) + ((y + dy + n) % n)) * n);
      };
      const double* own = row(0, 0);
      const double* behind = row(1, 0);
      const double* before = row(-1, 0);
      const double* below = row(0, 1);
      const double* above = row(0, -1);
      double* out = to + (((z * n) + y) * n);
      const auto change_at = [=](std::ptrdiff_t left, std::ptrdiff_t x, std::ptrdiff_t right) {
        const double mean = (own[x] + before[x] + behind[x] + above[x] + below[x] + own[left] + own[right]) / 7;
        const double change = std::abs(mean - own[x]);
        out[x] = mean;
        return change;
      };
      double in_row = std::max(change_at(n - 1, 0, 1), change_at(n - 2, n - 1, 0));
#pragma omp simd reduction(max : in_row)
      for (std::ptrdiff_t x = 1; x < n - 1; ++x) {
        const double change = change_at(x - 1, x, x + 1);
        in_row = change > in_row ? change : in_row;
      }
      largest = std::max(largest, in_row);
    }
  }
  return largest;
}

Out<double> convolve(In<double> start, double epsilon, Out<double> one, Out<double> other) {
  for (const double* from = start.data(); smooth(from, one.data()) >= epsilon; std::swap(one, other)) from = one.data();
  return one;
}

void products_4x4(In<double> a, In<double> b, Out<double> out) {
#pragma omp parallel for schedule(static)
  for (std::size_t first = 0; first < out.size(); first += 16) {
    const double* __restrict x = &a[first];
    const double* __restrict y = &b[first];
    double* __restrict z = &out[first];
    for (std::size_t i = 0; i < 16; i += 4) {
#pragma omp simd
      for (std::size_t j = 0; j < 4; ++j)
        z[i + j] = (x[i] * y[j]) + (x[i + 1] * y[4 + j]) + (x[i + 2] * y[8 + j]) + (x[i + 3] * y[12 + j]);
    }
  }
}

} // namespace

const AdaptiveBaselines& ADAPTIVE_BASELINES() {
  static constexpr AdaptiveBaselines all{.convolve = convolve, .products_4x4 = products_4x4};
  return all;
}
