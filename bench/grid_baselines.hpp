// Hand-written C++ baselines for the workloads of grids.cpp. Grids are square, and `spare` is scratch of the same size.
#pragma once

#include "baselines.hpp"

struct GridBaselines {
  /// Edges are clamped. `steps` must be even, so that the result ends up in `out`.
  void (*jacobi)(int side, int steps, In<float> start, Out<float> spare, Out<float> out);
  /// Edges wrap around. `steps` must be even, so that the result ends up in `out`.
  void (*life)(int side, int steps, In<std::uint8_t> start, Out<std::uint8_t> spare, Out<std::uint8_t> out);
  /// Averages three neighbors horizontally, and then three vertically. Edges are clamped.
  void (*blur)(int side, In<float> image, Out<float> out);
  /// One sweep, with zeros beyond the edges.
  void (*gauss_seidel)(int side, In<float> start, Out<float> out);
};

const GridBaselines& timed_grid_baselines();
const GridBaselines& exact_grid_baselines();
