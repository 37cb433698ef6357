// Turns fused clusters into kernels that can be distributed over ranks, and adds the exchanges between them.
//
// Most clusters need no change: `describe_split` tells the runtime which rows each one reads, and the runtime exchanges
// halos and combines totals. This pass adds whatever needs an extra kernel or an exchange of its own. For example:
//
//   a[p[i]]   becomes   g = remote_gather(p, a);  g[i]
#pragma once

#include "optimize/plan/kernels.hpp"

namespace espalier::detail::ir {

/// Ranks exchange totals between kernels, so nothing can take a scan's or a fold's value from the same kernel. Also, a
/// scatter has several distributed forms, and a scan in the same kernel would work with only one of them.
inline constexpr FusionPolicy fusion_on_ranks{.forwards_totals = false, .mixes_scans_and_scatters = false};

void distribute(Program& program, Clusters& clusters, const Sharing& sharing);

/// Gives each kernel its `Split`.
KernelAnnotator split_describer(const Sharing& sharing);

} // namespace espalier::detail::ir
