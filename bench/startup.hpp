// The benchmarks that start other processes: start-up costs, `espalier-tree`, Halide's blur, and MPI ranks.
#pragma once

#include "measure.hpp"

struct SeparateRow {
  Heading heading;
  std::function<Comparison(const Heading&)> measure;
};

// If `peers` is true, `python3` must be able to import JAX, Halide and Numba.

/// The overhead of one call, the time to a first result, and the time to compile a C++ file that uses the library.
std::vector<SeparateRow> startup_costs(bool peers);
std::vector<SeparateRow> tree_command_costs();
SeparateRow blur_against_halide(bool peers);
/// Compares two MPI ranks with two threads. Returns no rows in a build without MPI.
std::vector<SeparateRow> ranks_against_threads();
