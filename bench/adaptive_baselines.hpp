// What a good C++ programmer would write, knowing the shape.
#pragma once

#include "baselines.hpp"

inline constexpr std::ptrdiff_t cube_side = 100;

struct AdaptiveBaselines {
  /// Smooths a periodic cube until a step moves nothing by `epsilon`. Gives whichever of the two buffers has the
  /// result.
  Out<double> (*convolve)(In<double> start, double epsilon, Out<double> one, Out<double> other);
  void (*products_4x4)(In<double> a, In<double> b, Out<double> out);
};

const AdaptiveBaselines& timed_adaptive_baselines();
const AdaptiveBaselines& exact_adaptive_baselines();
