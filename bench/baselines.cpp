#include "baselines.hpp"

#include <omp.h>
#include <sleef.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <numbers>

// glibc declares the vector versions of these functions only under -ffast-math.
extern "C" {
#pragma omp declare simd notinbranch
double exp(double) noexcept;
#pragma omp declare simd notinbranch
double log(double) noexcept;
}

namespace {

void copy(In<double> from, Out<double> to) {
#pragma omp parallel for simd
  for (std::size_t i = 0; i < from.size(); ++i) to[i] = from[i];
}

void axpy(double a, In<double> x, In<double> y, Out<double> out) {
#pragma omp parallel for simd
  for (std::size_t i = 0; i < x.size(); ++i) out[i] = a * x[i] + y[i];
}

// GCC keeps the accumulators of a `parallel for simd` reduction in memory. To keep them in registers, each thread runs
// its own `simd` loop over its share of the array.
template <class T> In<T> share_of(In<T> whole) {
  const auto threads = static_cast<std::size_t>(omp_get_num_threads());
  const auto thread = static_cast<std::size_t>(omp_get_thread_num());
  const std::size_t first = whole.size() * thread / threads;
  return whole.subspan(first, (whole.size() * (thread + 1) / threads) - first);
}

double squared_differences(In<double> x, In<double> y) {
  double sum = 0;
#pragma omp parallel reduction(+ : sum)
  {
    const In<double> a = share_of(x);
    const In<double> b = share_of(y);
#pragma omp simd reduction(+ : sum)
    for (std::size_t i = 0; i < a.size(); ++i) sum += (a[i] - b[i]) * (a[i] - b[i]);
  }
  return sum;
}

std::array<float, 3> sum_minimum_maximum(In<float> x) {
  float sum = 0;
  float low = std::numeric_limits<float>::infinity();
  float high = -low;
#pragma omp parallel reduction(+ : sum) reduction(min : low) reduction(max : high)
  {
    const In<float> a = share_of(x);
#pragma omp simd reduction(+ : sum) reduction(min : low) reduction(max : high)
    for (std::size_t i = 0; i < a.size(); ++i) {
      sum += a[i];
      low = a[i] < low ? a[i] : low;
      high = a[i] > high ? a[i] : high;
    }
  }
  return {sum, low, high};
}

struct Libmvec {
  using Value = double;
  static double exp(double x) { return ::exp(x); }
  static double log(double x) { return ::log(x); }
  static double sqrt(double x) { return std::sqrt(x); }
};

struct Sleef {
#if defined(__AVX512F__)
  using Value = __m512d;
  static Value exp(Value x) { return Sleef_expd8_u10avx512f(x); }
  static Value log(Value x) { return Sleef_logd8_u10avx512f(x); }
  static Value sqrt(Value x) { return _mm512_maskz_sqrt_pd(0xff, x); }
#elif defined(__AVX2__)
  using Value = __m256d;
  static Value exp(Value x) { return Sleef_expd4_u10avx2(x); }
  static Value log(Value x) { return Sleef_logd4_u10avx2(x); }
  static Value sqrt(Value x) { return _mm256_sqrt_pd(x); }
#else
  using Value = decltype(Sleef_expd2_u10({}));
  static Value exp(Value x) { return Sleef_expd2_u10(x); }
  static Value log(Value x) { return Sleef_logd2_u10(x); }
  static Value sqrt(Value x) { return Sleef_sqrtd2(x); }
#endif
};

template <class Math, class V = typename Math::Value> [[gnu::always_inline]] inline V normal_distribution(V d) {
  const V k = 1 / (1 + 0.2316419 * (d < 0 ? -d : d));
  const V series = k * (0.31938153 + k * (-0.356563782 + k * (1.781477937 + k * (-1.821255978 + k * 1.330274429))));
  const V tail = Math::exp(-0.5 * d * d) * (std::numbers::inv_sqrtpi / std::numbers::sqrt2) * series;
  return d < 0 ? tail : 1 - tail;
}

template <class Math, class V = typename Math::Value>
[[gnu::always_inline]] inline void price_option(V price, V strike, V years, V& call, V& put) {
  constexpr double rate = 0.02;
  constexpr double volatility = 0.03;
  const V spread = volatility * Math::sqrt(years);
  const V d1 = (Math::log(price / strike) + (rate + volatility * volatility / 2) * years) / spread;
  const V p1 = normal_distribution<Math>(d1);
  const V p2 = normal_distribution<Math>(d1 - spread);
  const V discounted = strike * Math::exp(-rate * years);
  call = price * p1 - discounted * p2;
  put = discounted * (1 - p2) - price * (1 - p1);
}

void black_scholes_libmvec(const Options& options, Out<double> call, Out<double> put) {
  const double* price = options.price.data();
  const double* strike = options.strike.data();
  const double* years = options.years.data();
  double* calls = call.data();
  double* puts = put.data();
#pragma omp parallel for simd firstprivate(price, strike, years, calls, puts)
  for (std::size_t i = 0; i < call.size(); ++i) price_option<Libmvec>(price[i], strike[i], years[i], calls[i], puts[i]);
}

/// The arrays must be aligned, and their length must be a multiple of the vector width.
void black_scholes_sleef(const Options& options, Out<double> call, Out<double> put) {
  using V = Sleef::Value;
  const auto in = [](In<double> array, std::size_t i) { return reinterpret_cast<const V*>(array.data())[i]; };
  const auto out = [](Out<double> array, std::size_t i) -> V& { return reinterpret_cast<V*>(array.data())[i]; };
#pragma omp parallel for
  for (std::size_t i = 0; i < call.size_bytes() / sizeof(V); ++i)
    price_option<Sleef>(in(options.price, i), in(options.strike, i), in(options.years, i), out(call, i), out(put, i));
}

void add_one(In<std::int32_t> x, Out<std::int32_t> out) {
#pragma omp parallel for simd
  for (std::size_t i = 0; i < x.size(); ++i) out[i] = x[i] + 1;
}

double sum_of_positive_squares(In<double> x) {
  double sum = 0;
#pragma omp parallel reduction(+ : sum)
  {
    const In<double> a = share_of(x);
#pragma omp simd reduction(+ : sum)
    for (std::size_t i = 0; i < a.size(); ++i) sum += a[i] > 0 ? a[i] * a[i] : 0;
  }
  return sum;
}

void row_sums(In<float> matrix, Out<float> sums) {
  const std::size_t width = matrix.size() / sums.size();
#pragma omp parallel for
  for (std::size_t row = 0; row < sums.size(); ++row) {
    const float* values = &matrix[row * width];
    float sum = 0;
#pragma omp simd reduction(+ : sum)
    for (std::size_t column = 0; column < width; ++column) sum += values[column];
    sums[row] = sum;
  }
}

void column_sums(In<float> matrix, Out<float> sums) {
  const std::size_t width = sums.size();
  float* totals = sums.data();
  std::ranges::fill(sums, 0);
#pragma omp parallel for reduction(+ : totals[ : width])
  for (std::size_t row = 0; row < matrix.size() / width; ++row) {
    const float* values = &matrix[row * width];
#pragma omp simd
    for (std::size_t column = 0; column < width; ++column) totals[column] += values[column];
  }
}

void row_sums_of_four(In<float> matrix, Out<float> sums) {
  const float* values = matrix.data();
  float* totals = sums.data();
#pragma omp parallel for simd firstprivate(values, totals)
  for (std::size_t row = 0; row < sums.size(); ++row)
    totals[row] = values[4 * row] + values[(4 * row) + 1] + values[(4 * row) + 2] + values[(4 * row) + 3];
}

/// Treats eight rows of 4 columns as one row of 32, so that the additions fill whole vectors.
void column_sums_of_four(In<float> matrix, Out<float> sums) {
  std::ranges::fill(sums, 0);
#pragma omp parallel
  {
    std::array<float, 32> totals{};
#pragma omp for nowait
    for (std::size_t first = 0; first < matrix.size(); first += totals.size()) {
      for (std::size_t k = 0; k < totals.size(); ++k) totals[k] += matrix[first + k];
    }
#pragma omp critical
    for (std::size_t k = 0; k < totals.size(); ++k) sums[k % 4] += totals[k];
  }
}

void mandelbrot(int side, int most_steps, Out<std::int32_t> steps) {
  const float spacing = 3 / static_cast<float>(side);
#pragma omp parallel for schedule(dynamic)
  for (int row = 0; row < side; ++row) {
    for (int column = 0; column < side; ++column) {
      const float cx = (static_cast<float>(column) * spacing) - 2;
      const float cy = (static_cast<float>(row) * spacing) - 1.5F;
      int count = 0;
      for (float x = 0, y = 0; x * x + y * y <= 4 && count < most_steps; ++count) {
        const float next_x = (x * x) - (y * y) + cx;
        y = 2 * x * y + cy;
        x = next_x;
      }
      steps[(static_cast<std::size_t>(row) * static_cast<std::size_t>(side)) + static_cast<std::size_t>(column)] =
          count;
    }
  }
}

} // namespace

const Baselines& BASELINES() {
  static constexpr Baselines baselines{copy,
                                       axpy,
                                       squared_differences,
                                       sum_minimum_maximum,
                                       black_scholes_libmvec,
                                       black_scholes_sleef,
                                       add_one,
                                       sum_of_positive_squares,
                                       row_sums,
                                       column_sums,
                                       row_sums_of_four,
                                       column_sums_of_four,
                                       mandelbrot,
                                       omp_get_max_threads};
  return baselines;
}
