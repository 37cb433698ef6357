#include "optimize/lower.hpp"

#include "distribute/distribute.hpp"
#include "ir/print.hpp"
#include "ir/verify.hpp"
#include "optimize/passes.hpp"
#include "optimize/plan/planner.hpp"
#include "ranks/group.hpp"

#include <fmt/format.h>

#include <cstdlib>

namespace espalier::detail {
namespace {

void inspect(const ir::Program& program, std::string_view stage) {
  if (std::getenv("ESPALIER_PRINT") != nullptr) fmt::print(stderr, "--- after {}\n{}", stage, ir::print(program));
  if (std::getenv("ESPALIER_VERIFY") != nullptr) ir::verify(program, stage);
}

} // namespace

Purpose::Purpose(const Options& options, Speculation chosen)
    : fuse(options.fuse), only_cpu(options.target == Target::cpu),
      tiling{.tile = options.tile, .depth = options.time_depth, .may_use_gpu = !only_cpu},
      sharing(options.ranks ? std::optional(options.ranks->sharing()) : std::nullopt), speculation(chosen) {}

Lowered lower(const Listing& listing, const std::vector<std::optional<Bits>>& constants, const Purpose& purpose) {
  Lowered lowered;
  ir::Program program = ir::elaborate(listing, lowered.sites, purpose.speculation);
  inspect(program, "elaborate");
  ir::fuse_filters(program, /*only_nested=*/!purpose.fuse);
  inspect(program, "fuse_filters");
  if (purpose.fuse) ir::run_in_chunks(program);
  inspect(program, "run_in_chunks");
  if (purpose.fuse) ir::fuse_groups(program, /*may_run_in_order=*/purpose.only_cpu && !purpose.sharing);
  inspect(program, "fuse_groups");
  ir::lift_loops(program);
  inspect(program, "lift_loops");
  ir::flatten_nesting(program);
  inspect(program, "flatten_nesting");
  if (purpose.fuse) ir::fuse_products(program);
  inspect(program, "fuse_products");
  ir::sequence_loops(program);
  inspect(program, "sequence_loops");
  ir::isolate_updates(program);
  inspect(program, "isolate_updates");
  if (purpose.fuse && !purpose.sharing) ir::follow_layout(program);
  inspect(program, "follow_layout");
  ir::bind_literals(program, constants);
  inspect(program, "bind_literals");
  if (purpose.fuse) ir::inline_sparse_reads(program);
  inspect(program, "inline_sparse_reads");
  ir::Clusters clusters =
      purpose.fuse ? ir::fuse(program, /*for_ranks=*/purpose.sharing.has_value()) : ir::one_kernel_per_node(program);
  ir::form_clusters(program, clusters);
  inspect(program, "form_clusters");
  if (purpose.sharing) ir::distribute(program, clusters, *purpose.sharing);
  inspect(program, "distribute");
  ir::parallelize_sweeps(program, clusters);
  inspect(program, "parallelize_sweeps");
  if (purpose.fuse) ir::tile_stencils(program, clusters, purpose.tiling);
  inspect(program, "tile_stencils");
  ir::skip_unread(program);
  inspect(program, "skip_unread");
  lowered.kernels = ir::make_kernels(program, clusters, purpose.sharing);
  lowered.separations = std::move(clusters.separations);
  inspect(program, "make_kernels");
  lowered.plan = ir::make_plan(program, lowered.kernels, listing.input_count());
  ir::plan_memory(lowered.plan);
  return lowered;
}

} // namespace espalier::detail
