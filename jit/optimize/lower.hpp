// The optimizer as a whole: from a listing to a Plan and its kernels.
#pragma once

#include "listing.hpp"
#include "optimize/elaborate/faults.hpp"
#include "optimize/grids/grid_passes.hpp"
#include "optimize/per_element/nesting_policy.hpp"
#include "optimize/plan/kernels.hpp"
#include "optimize/products/chunk_sizes.hpp"

namespace espalier::detail {

struct Lowered {
  Plan plan;
  std::vector<ir::KernelUse> kernels;
  std::vector<FailureSite> sites;
  std::vector<ir::Separation> separations;
};

/// What a Plan is made for. `purpose_of` derives it from an engine's options.
struct Purpose {
  Speculation speculation = Speculation::hoisted_work_succeeds;
  ir::FusionPolicy fusion = {};
  /// Whether a few long sequential loops are as good as a parallel kernel, as they are on the CPU of one process.
  bool favors_long_loops = false;
  bool reports_progress = false; ///< A callback waits for the steps of loops, so the Plan must take them one by one.
  ir::ChunkSizes chunks = ir::chunks_on_cpu;
  ir::NestingPolicy nesting = {};
  ir::TilingOptions tiling = {};
  /// If the Plan runs in several processes, this prepares the clusters for that, and `annotate` then the kernels.
  std::function<void(ir::Program&, ir::Clusters&)> distribute = nullptr;
  ir::KernelAnnotator annotate = nullptr;
};

/// `constants` has the value of each scalar slot that is compiled in. With `ESPALIER_VERIFY` set, the Program is
/// checked between passes, and with `ESPALIER_PRINT`, it goes to standard error with the time of each pass.
Lowered lower(const Listing& listing, const std::vector<std::optional<Bits>>& constants, const Purpose& purpose);

} // namespace espalier::detail
