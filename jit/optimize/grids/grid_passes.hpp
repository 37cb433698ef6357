// The passes that turn clusters and loops over one grid into tiled pipelines and wavefronts. They run on a Program
// whose clusters are formed, and change no result.
#pragma once

#include "optimize/fusion/cluster.hpp"

namespace espalier::detail::ir {

struct TilingOptions {
  std::vector<std::int64_t> tile;
  int depth = 0;
  bool may_use_gpu = false;
};

/// Turns chains of stencils, and several steps of a loop over them, into tiled pipelines (overlapped tiling).
void tile_stencils(Program& program, Clusters& clusters, const TilingOptions& options);

/// Runs the points of a sweep in parallel, by wavefronts.
void parallelize_sweeps(Program& program, Clusters& clusters);

} // namespace espalier::detail::ir
