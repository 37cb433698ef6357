// The twins that compute layers of neural networks.
#include "../twins.hpp"

#include <algorithm>
#include <cmath>

namespace {

/// y = x·w + bias, for an n×k matrix x and a k×m matrix w.
void dense_layer(const FloatArray& x, const FloatArray& w, const FloatArray& bias, const FloatArray& y, long n, long k,
                 long m, bool rectifies) {
#pragma omp parallel for
  for (long i = 0; i < n; ++i) {
    float* row = &y[i * m];
    for (long j = 0; j < m; ++j) row[j] = bias[j];
    for (long l = 0; l < k; ++l) {
      const float factor = x[i * k + l];
      for (long j = 0; j < m; ++j) row[j] += factor * w[l * m + j];
    }
    if (rectifies)
      for (long j = 0; j < m; ++j) row[j] = std::max(row[j], 0.F);
  }
}

void softmax_in_place(float* row, long n) {
  const float top = *std::max_element(row, row + n);
  float sum = 0;
  for (long j = 0; j < n; ++j) sum += row[j] = std::exp(row[j] - top);
  for (long j = 0; j < n; ++j) row[j] /= sum;
}

} // namespace

Problem<float> twins::conv2d() {
  constexpr long images = 8, side = 128;
  long channels = 8, filters = 16, window = 5;
  // A layer serves any sizes, so the compiler must not know these.
  asm("" : "+r"(channels), "+r"(filters), "+r"(window));
  const long inner = side - window + 1;
  const FloatArray x = random_array<float>({images, side, side, channels}, 1);
  const FloatArray w = random_array<float>({window, window, channels, filters}, 2);
  const FloatArray bias = random_array<float>({filters}, 3), y({images, inner, inner, filters});
  const auto twin = [=] {
#pragma omp parallel for collapse(2)
    for (long n = 0; n < images; ++n) {
      for (long i = 0; i < inner; ++i) {
        for (long j = 0; j < inner; ++j) {
          float* __restrict pixel = &y[((n * inner + i) * inner + j) * filters];
          for (long k = 0; k < filters; ++k) pixel[k] = bias[k];
          for (long p = 0; p < window; ++p) {
            for (long q = 0; q < window; ++q) {
              for (long c = 0; c < channels; ++c) {
                const float factor = x[((n * side + i + p) * side + j + q) * channels + c];
                for (long k = 0; k < filters; ++k)
                  pixel[k] += factor * w[((p * window + q) * channels + c) * filters + k];
              }
            }
          }
        }
      }
    }
  };
  return {{x, w, bias}, y, twin, 1e-5};
}

Problem<float> twins::mlp() {
  constexpr long batch = 8, features = 3, first = 8000, second = 2000, classes = 2000;
  const FloatArray x = random_array<float>({batch, features}, 1), w1 = random_array<float>({features, first}, 2, -1, 1);
  const FloatArray w2 = random_array<float>({first, second}, 3, -0.03, 0.03);
  const FloatArray w3 = random_array<float>({second, classes}, 4, -0.05, 0.05);
  const FloatArray b1 = random_array<float>({first}, 5), b2 = random_array<float>({second}, 6);
  const FloatArray b3 = random_array<float>({classes}, 7), h1({batch, first}), h2({batch, second}), y({batch, classes});
  const auto twin = [=] {
    dense_layer(x, w1, b1, h1, batch, features, first, true);
    dense_layer(h1, w2, b2, h2, batch, first, second, true);
    dense_layer(h2, w3, b3, y, batch, second, classes, false);
    for (long i = 0; i < batch; ++i) softmax_in_place(&y[i * classes], classes);
  };
  return {{x, w1, b1, w2, b2, w3, b3}, y, twin, 1e-3};
}

Problem<float> twins::softmax() {
  constexpr long batch = 32, heads = 16, n = 192;
  const FloatArray x = random_array<float>({batch, heads, n, n}, 1), y(x.shape());
  const auto twin = [=] {
#pragma omp parallel for
    for (long r = 0; r < batch * heads * n; ++r) {
      const float* in = &x[r * n];
      float* row = &y[r * n];
      float top = in[0], sum = 0;
#pragma omp simd reduction(max : top)
      for (long j = 0; j < n; ++j) top = std::max(top, in[j]);
      for (long j = 0; j < n; ++j) sum += row[j] = std::exp(in[j] - top);
      for (long j = 0; j < n; ++j) row[j] /= sum;
    }
  };
  return {{x}, y, twin, 1e-5};
}

Problem<float> twins::relu_layer() {
  constexpr long n = 1024;
  const FloatArray x = random_array<float>({n, n}, 1, -1, 1), w = random_array<float>({n, n}, 2, -1, 1);
  const FloatArray bias = random_array<float>({n}, 3), y({n, n});
  return {{x, w, bias}, y, [=] { dense_layer(x, w, bias, y, n, n, n, true); }, 1e-4};
}

Problem<float> twins::attention() {
  constexpr long n = 4096, width = 64;
  const FloatArray q = random_array<float>({n, width}, 1, -2, 2), k = random_array<float>({n, width}, 2, -2, 2);
  const FloatArray v = random_array<float>({n, width}, 3, -1, 1), y({n, width});
  const auto twin = [=] {
    const FloatArray scaled_keys({width, n}), scores({n, n}), zeros({n});
    for (long i = 0; i < n; ++i)
      for (long j = 0; j < width; ++j) scaled_keys[j * n + i] = k[i * width + j] / 8;
    dense_layer(q, scaled_keys, zeros, scores, n, width, n, false);
    for (long i = 0; i < n; ++i) softmax_in_place(&scores[i * n], n);
    dense_layer(scores, v, zeros, y, n, n, width, false);
  };
  return {{q, k, v}, y, twin, 1e-4};
}
