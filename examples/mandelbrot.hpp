// The Mandelbrot set. Each point has a loop of its own, yet neighboring points still run in the lanes of one vector.
#pragma once

#include <espalier/espalier.hpp>

namespace es = espalier;

/// For each point of a grid over [-2, 1] × [-1.5, 1.5], the steps that z → z² + c takes to leave the disk of radius 2.
inline es::Matrix<int> mandelbrot(const es::Index& height, const es::Index& width, const es::Exp<int>& most_steps) {
  return es::generate({height, width}, [&](es::Index row, es::Index column) {
    const auto cx = es::cast<float>(column) * (3 / es::cast<float>(width)) - 2;
    const auto cy = es::cast<float>(row) * (3 / es::cast<float>(height)) - 1.5F;
    const auto is_inside = [&](auto state) {
      const auto [x, y, steps] = state;
      return x * x + y * y <= 4 && steps < most_steps;
    };
    const auto step = [&](auto state) {
      const auto [x, y, steps] = state;
      return std::tuple{x * x - y * y + cx, 2 * x * y + cy, steps + 1};
    };
    const auto [x, y, steps] =
        es::while_loop(std::tuple{es::Exp<float>(0), es::Exp<float>(0), es::Exp<int>(0)}, is_inside, step);
    return steps;
  });
}
