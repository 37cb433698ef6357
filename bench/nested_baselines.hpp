// Hand-written C++ baselines for the workloads of nested.cpp.
#pragma once

#include "baselines.hpp"

#include <vector>

struct SparseMatrix {
  In<std::int64_t> offsets;
  In<std::int32_t> columns;
  In<double> values;
};

struct Bodies {
  In<float> x, y, z, mass;
};

template <class T> using KeyedSums = std::vector<std::pair<std::int32_t, T>>;

struct NestedBaselines {
  using Product = void (*)(const SparseMatrix& matrix, In<double> x, Out<double> y);
  /// Six versions: a static, a dynamic and a guided OpenMP schedule, each with a plain and a `simd` inner loop.
  std::array<Product, 6> sparse_products;
  void (*balance_sequentially)(In<std::uint8_t> image, Out<std::uint8_t> out);
  void (*balance_with_openmp)(In<std::uint8_t> image, Out<std::uint8_t> out);
  KeyedSums<std::int64_t> (*integer_sums)(In<std::int32_t> keys, In<std::int64_t> values);
  KeyedSums<double> (*floating_sums)(In<std::int32_t> keys, In<double> values);
  void (*forces)(const Bodies& bodies, float softening, std::array<Out<float>, 3> out);
};

const NestedBaselines& timed_nested_baselines();
const NestedBaselines& exact_nested_baselines();

/// Copies `values` to `sorted`, and sorts them there with the parallel `std::sort`, which runs on TBB.
void parallel_sort(In<std::int32_t> values, Out<std::int32_t> sorted);
