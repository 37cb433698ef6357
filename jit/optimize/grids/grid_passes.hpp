// The passes that turn clusters and loops over one grid into kernels of their own forms. They run on a Program whose
// clusters are formed, and change no result.
#pragma once

#include "optimize/fusion/cluster.hpp"

namespace espalier::detail::ir {

struct TilingOptions {
  std::vector<std::int64_t> tile;
  int depth = 0;
  bool may_use_gpu = false;
};

/// Runs chains of stencils, and several steps of loops over them, a tile at a time.
void tile_stencils(Program& program, Clusters& clusters, const TilingOptions& options);

/// Runs sweeps by wavefronts.
void parallelize_sweeps(Program& program, Clusters& clusters);

} // namespace espalier::detail::ir
