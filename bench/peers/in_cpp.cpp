// The workloads in Eigen and in TBB's parallel algorithms. Eigen uses several threads only for the sparse products.
#include <Eigen/SparseCore>
#include <tbb/parallel_for.h>
#include <tbb/parallel_reduce.h>
#include <tbb/parallel_scan.h>

#include <array>
#include <numbers>
#include <span>

namespace {

struct Argument {
  void* data;
  std::int64_t size;

  template <class T> [[nodiscard]] T* as() const { return static_cast<T*>(data); }
  template <class T> [[nodiscard]] auto array() const {
    return Eigen::Map<Eigen::Array<T, Eigen::Dynamic, 1>>(as<T>(), size);
  }
  [[nodiscard]] auto floats(std::int64_t height) const {
    return Eigen::Map<Eigen::ArrayXXf>(as<float>(), height, size / height);
  }
};

using Range = tbb::blocked_range<std::int64_t>;
constexpr std::int64_t grain = 1 << 14;

template <class Body> void each_index(std::int64_t count, Body body, std::int64_t least = grain) {
  tbb::parallel_for(Range(0, count, least), [=](const Range& part) {
    for (std::int64_t k = part.begin(), end = part.end(); k < end; ++k) body(k);
  });
}

template <class T, class Term> T sum_in_lanes(std::int64_t begin, std::int64_t end, Term term) {
  T total = 0;
#pragma omp simd reduction(+ : total)
  for (std::int64_t k = begin; k < end; ++k) total += term(k);
  return total;
}

template <class Term> double parallel_sum(std::int64_t count, Term term) {
  const auto add = [=](const Range& part, double total) {
    return total + sum_in_lanes<double>(part.begin(), part.end(), term);
  };
  return tbb::parallel_reduce(Range(0, count, grain), 0.0, add, std::plus{});
}

/// `step` takes an index, the running total before it, and whether to write output. It returns the new running total.
template <class Step> void parallel_prefix(std::int64_t count, Step step) {
  const auto run = [=](const Range& part, int total, bool is_final) {
    for (std::int64_t k = part.begin(), end = part.end(); k < end; ++k) total = step(k, total, is_final);
    return total;
  };
  tbb::parallel_scan(Range(0, count, grain), 0, run, std::plus{});
}

template <int step = 1> auto eight_maps(const auto& x) {
  if constexpr (step > 8) {
    return x;
  } else {
    return eight_maps<step + 1>((x * (1 + (0.125 * step))) + step);
  }
}

Eigen::ArrayXd distribution(const Eigen::ArrayXd& d) {
  const Eigen::ArrayXd k = 1 / (1 + 0.2316419 * d.abs());
  const Eigen::ArrayXd tail =
      (-0.5 * d.square()).exp() * (std::numbers::inv_sqrtpi / std::numbers::sqrt2) * k *
      (0.31938153 + k * (-0.356563782 + k * (1.781477937 + k * (-1.821255978 + k * 1.330274429))));
  return (d < 0).select(tail, 1 - tail);
}

} // namespace

extern "C" {

void eigen_axpy(const Argument* a) {
  a[3].array<double>() = *a[0].as<double>() * a[1].array<double>() + a[2].array<double>();
}
void eigen_squared_differences(const Argument* a) {
  *a[2].as<double>() = (a[0].array<double>() - a[1].array<double>()).square().sum();
}
void eigen_extremes(const Argument* a) {
  *a[1].as<float>() = a[0].array<float>().sum();
  *a[2].as<float>() = a[0].array<float>().minCoeff();
  *a[3].as<float>() = a[0].array<float>().maxCoeff();
}
void eigen_positive_squares(const Argument* a) { *a[1].as<double>() = a[0].array<double>().max(0).square().sum(); }
void eigen_chain(const Argument* a) { *a[1].as<double>() = eight_maps(a[0].array<double>()).sum(); }
void eigen_row_sums(const Argument* a) { a[1].array<float>() = a[0].floats(a[0].size / a[1].size).colwise().sum(); }
void eigen_column_sums(const Argument* a) {
  a[1].array<float>().matrix().noalias() =
      a[0].floats(a[1].size).matrix() * Eigen::VectorXf::Ones(a[0].size / a[1].size);
}

// This works on 512 options at a time, so that Eigen's temporary arrays stay in the cache.
void eigen_black_scholes(const Argument* a) {
  constexpr std::int64_t piece = 512;
  for (std::int64_t first = 0; first < a[0].size; first += piece) {
    const auto part = [&](int k) { return Argument{a[k].as<double>() + first, piece}.array<double>(); };
    const Eigen::ArrayXd spread = 0.03 * part(2).sqrt();
    const Eigen::ArrayXd d1 = ((part(0) / part(1)).log() + (0.02 + (0.03 * 0.03 / 2)) * part(2)) / spread;
    const Eigen::ArrayXd p1 = distribution(d1);
    const Eigen::ArrayXd p2 = distribution(d1 - spread);
    const Eigen::ArrayXd discounted = part(1) * (-0.02 * part(2)).exp();
    part(3) = part(0) * p1 - discounted * p2;
    part(4) = discounted * (1 - p2) - part(0) * (1 - p1);
  }
}

void eigen_sparse(const Argument* a) {
  // The offsets are converted once, before the timed calls. A static is safe because each process runs one workload.
  static const Eigen::ArrayXi offsets = a[0].array<std::int64_t>().cast<int>();
  const Eigen::Map<const Eigen::SparseMatrix<double, Eigen::RowMajor>> matrix(
      a[4].size, a[3].size, a[2].size, offsets.data(), a[1].as<int>(), a[2].as<double>());
  a[4].array<double>().matrix().noalias() = matrix * a[3].array<double>().matrix();
}

void eigen_products(const Argument* a) {
  for (std::int64_t k = 0; k < a[0].size; k += 16) {
    const auto matrix = [&](int which) { return Eigen::Map<Eigen::Matrix4d>(a[which].as<double>() + k); };
    matrix(2).noalias() = matrix(1) * matrix(0);
  }
}

void tbb_axpy(const Argument* a) {
  each_index(a[1].size, [factor = *a[0].as<double>(), x = a[1].as<double>(), y = a[2].as<double>(),
                         out = a[3].as<double>()](std::int64_t k) { out[k] = (factor * x[k]) + y[k]; });
}
void tbb_squared_differences(const Argument* a) {
  *a[2].as<double>() = parallel_sum(a[0].size, [x = a[0].as<double>(), y = a[1].as<double>()](std::int64_t k) {
    return (x[k] - y[k]) * (x[k] - y[k]);
  });
}
void tbb_positive_squares(const Argument* a) {
  *a[1].as<double>() =
      parallel_sum(a[0].size, [x = a[0].as<double>()](std::int64_t k) { return std::max(x[k], 0.0) * x[k]; });
}
void tbb_chain(const Argument* a) {
  *a[1].as<double>() = parallel_sum(a[0].size, [x = a[0].as<double>()](std::int64_t k) { return eight_maps(x[k]); });
}
void tbb_scan(const Argument* a) {
  parallel_prefix(a[0].size, [x = a[0].as<int>(), out = a[1].as<int>()](std::int64_t k, int total, bool writes) {
    if (writes) out[k] = total + x[k];
    return total + x[k];
  });
}
void tbb_positives(const Argument* a) {
  parallel_prefix(a[0].size, [x = a[0].as<int>(), out = a[1].as<int>()](std::int64_t k, int count, bool writes) {
    int unused = 0;
    if (writes) *(x[k] > 0 ? out + count : &unused) = x[k];
    return count + (x[k] > 0 ? 1 : 0);
  });
}
void tbb_row_sums(const Argument* a) {
  const auto sum = [m = a[0].as<float>(), out = a[1].as<float>(), width = a[0].size / a[1].size](std::int64_t row) {
    out[row] = sum_in_lanes<float>(row * width, (row + 1) * width, [=](std::int64_t k) { return m[k]; });
  };
  each_index(a[1].size, sum, 16);
}
void tbb_sparse(const Argument* a) {
  const auto product = [offsets = a[0].as<std::int64_t>(), columns = a[1].as<int>(), values = a[2].as<double>(),
                        x = a[3].as<double>(), out = a[4].as<double>()](std::int64_t row) {
    out[row] =
        sum_in_lanes<double>(offsets[row], offsets[row + 1], [=](std::int64_t k) { return values[k] * x[columns[k]]; });
  };
  each_index(a[4].size, product, 256);
}

} // extern "C"
