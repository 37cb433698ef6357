// Turns fused clusters into kernels that ranks can share, and the exchanges between them.
//
// Most need no change: `describe_split` tells the runtime which rows each reads, and that brings halos and combines
// totals. This pass adds what takes a kernel or a routine of its own.
#pragma once

#include "optimize/fusion/cluster.hpp"

namespace espalier::detail::ir {

void distribute(Program& program, Clusters& clusters, const Sharing& sharing);

} // namespace espalier::detail::ir
