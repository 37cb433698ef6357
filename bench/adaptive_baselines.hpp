// Hand-written C++ baselines for the workloads of adaptive.cpp. Unlike those, they know their shapes at compile time.
#pragma once

#include "baselines.hpp"

inline constexpr std::ptrdiff_t cube_side = 100;

struct AdaptiveBaselines {
  /// Smooths a periodic cube until a step changes every element by less than `epsilon`. Returns whichever of the two
  /// buffers holds the result.
  Out<double> (*convolve)(In<double> start, double epsilon, Out<double> one, Out<double> other);
  void (*products_4x4)(In<double> a, In<double> b, Out<double> out);
};

const AdaptiveBaselines& timed_adaptive_baselines();
const AdaptiveBaselines& exact_adaptive_baselines();
