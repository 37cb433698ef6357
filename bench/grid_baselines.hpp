// What a good C++ programmer would write for each workload on a square grid. `spare` is a second buffer.
#pragma once

#include "baselines.hpp"

struct GridBaselines {
  /// With clamped edges, for an even number of steps.
  void (*jacobi)(int side, int steps, In<float> start, Out<float> spare, Out<float> out);
  /// With wrapped edges, for an even number of steps.
  void (*life)(int side, int steps, In<std::uint8_t> start, Out<std::uint8_t> spare, Out<std::uint8_t> out);
  /// The mean of three along the rows, and then along the columns, with clamped edges.
  void (*blur)(int side, In<float> image, Out<float> out);
  /// One sweep, with zeros beyond the edges.
  void (*gauss_seidel)(int side, In<float> start, Out<float> out);
};

const GridBaselines& timed_grid_baselines();
const GridBaselines& exact_grid_baselines();
