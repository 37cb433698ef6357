// Smooths a periodic array of any rank until it settles.
#pragma once

#include <espalier/espalier.hpp>

namespace es = espalier;

/// The mean of each element and its two neighbors on every axis. The loop over the axes runs while tracing.
template <class T> es::Array<T> convolution_step(const es::Array<T>& a) {
  es::Array<T> total = a;
  for (int axis = 0; axis < a.rank(); ++axis)
    total = total + es::rotate(a, 1, es::Axis{axis}) + es::rotate(a, -1, es::Axis{axis});
  return total / ((2 * a.rank()) + 1);
}

/// Repeats the step until it moves every element by less than `epsilon`. A step and its test are one kernel.
template <class T> es::Array<T> convolve(const es::Array<T>& start, const es::Exp<T>& epsilon) {
  const auto is_moving = [](const auto& state) { return !std::get<1>(state); };
  const auto step = [&](const auto& state) {
    const es::Array<T>& old = std::get<0>(state);
    const es::Array<T> next = convolution_step(old);
    return std::tuple{next, es::all(es::abs(next - old) < epsilon)};
  };
  return std::get<0>(es::while_loop(std::tuple{start, es::Exp<bool>(false)}, is_moving, step));
}
