// Turns fused clusters into kernels that ranks can share, and the exchanges between them.
//
// Most need no change: `describe_split` tells the runtime which rows each reads, and that brings halos and combines
// totals. This pass adds what takes a kernel or a routine of its own.
#pragma once

#include "optimize/plan/kernels.hpp"

namespace espalier::detail::ir {

/// Ranks exchange totals between kernels, so nothing can take a scan's or a fold's value from the same kernel. And a
/// scatter may run in several ways, of which a scan beside it would support only one.
inline constexpr FusionPolicy fusion_on_ranks{.forwards_totals = false, .mixes_scans_and_scatters = false};

void distribute(Program& program, Clusters& clusters, const Sharing& sharing);

/// Gives each kernel its `Split`.
KernelAnnotator split_describer(const Sharing& sharing);

} // namespace espalier::detail::ir
