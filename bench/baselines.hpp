// Hand-written C++ baselines for the workloads of core.cpp. The caller allocates the outputs.
#pragma once

#include <array>
#include <cstdint>
#include <span>

template <class T> using In = std::span<const T>;
template <class T> using Out = std::span<T>;

struct Options {
  In<double> price, strike, years;
};

struct Baselines {
  void (*copy)(In<double> from, Out<double> to);
  void (*axpy)(double a, In<double> x, In<double> y, Out<double> out);
  double (*squared_differences)(In<double> x, In<double> y);
  std::array<float, 3> (*sum_minimum_maximum)(In<float> x);
  void (*black_scholes_libmvec)(const Options& options, Out<double> call, Out<double> put);
  void (*black_scholes_sleef)(const Options& options, Out<double> call, Out<double> put);
  void (*add_one)(In<std::int32_t> x, Out<std::int32_t> out);
  double (*sum_of_positive_squares)(In<double> x);
  void (*row_sums)(In<float> matrix, Out<float> sums);
  void (*column_sums)(In<float> matrix, Out<float> sums);
  void (*row_sums_of_four)(In<float> matrix, Out<float> sums);
  void (*column_sums_of_four)(In<float> matrix, Out<float> sums);
  void (*mandelbrot)(int side, int most_steps, Out<std::int32_t> steps);
  int (*threads)();
};

/// The build that is timed. The compiler may fuse multiplications with additions, as it does by default.
const Baselines& timed_baselines();
/// The build that our results are checked against. It rounds after every operation, as Espalier does.
const Baselines& exact_baselines();
