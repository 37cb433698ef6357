#include "optimize/lower.hpp"

#include "ir/print.hpp"
#include "ir/verify.hpp"
#include "optimize/passes.hpp"
#include "optimize/plan/planner.hpp"
#include "tools/compile_steps.hpp"

#include <fmt/format.h>

#include <chrono>
#include <cstdlib>

namespace espalier::detail {
namespace {

using ir::Level;

/// What the passes work on.
struct Lowering {
  const Listing& listing;
  const std::vector<std::optional<Bits>>& constants;
  const Purpose& purpose;
  ir::Program program = {};
  ir::Clusters clusters = {};
  Lowered lowered = {};
};

/// A pass that only saves time or memory runs when fusing, so that the unfused program stays a check on it.
enum class When : std::uint8_t {
  always,
  fusing,
  fusing_locally, ///< When fusing for a single process.
  distributing,
};

struct Pass {
  const char* name;
  Level level; ///< That of the program after the pass.
  void (*run)(Lowering&);
  When when = When::always;
};

bool applies(When when, const Purpose& purpose) {
  const bool distributes = purpose.distribute != nullptr;
  if (when == When::distributing) return distributes;
  return when == When::always || (purpose.fusion.fuses && (when == When::fusing || !distributes));
}

/// Adapts a pass that needs nothing but the program.
template <void (*Run)(ir::Program&)> void plain(Lowering& work) { Run(work.program); }

void elaborate(Lowering& work) {
  const bool has_lone_loops = applies(When::fusing_locally, work.purpose) && !work.purpose.reports_progress &&
                              work.purpose.nesting.choice != ir::NestingPolicy::Choice::flatten;
  work.program = ir::elaborate(work.listing, work.lowered.sites, work.purpose.speculation, has_lone_loops);
}
void fuse_filters(Lowering& work) { ir::fuse_filters(work.program, /*only_nested=*/!work.purpose.fusion.fuses); }
void fuse_groups(Lowering& work) { ir::fuse_groups(work.program, /*may_run_in_order=*/work.purpose.favors_long_loops); }
void run_per_element(Lowering& work) { ir::run_per_element(work.program, work.purpose.nesting); }
void flatten_nesting(Lowering& work) {
  ir::flatten_nesting(work.program, /*lifts_contractions=*/applies(When::fusing_locally, work.purpose));
}
void run_products_in_chunks(Lowering& work) { ir::run_products_in_chunks(work.program, work.purpose.chunks); }
void find_recurrences(Lowering& work) {
  if (!work.purpose.reports_progress)
    ir::find_recurrences(work.program, /*on_ranks=*/applies(When::distributing, work.purpose));
}
void isolate_updates(Lowering& work) {
  ir::isolate_updates(work.program, work.purpose.fusion.fuses,
                      /*reads_in_place=*/applies(When::fusing_locally, work.purpose));
}
void bind_literals(Lowering& work) { ir::bind_literals(work.program, work.constants); }
void distribute(Lowering& work) { work.purpose.distribute(work.program, work.clusters); }
void parallelize_sweeps(Lowering& work) { ir::parallelize_sweeps(work.program, work.clusters); }
void tile_stencils(Lowering& work) { ir::tile_stencils(work.program, work.clusters, work.purpose.tiling); }

void fuse(Lowering& work) {
  work.clusters = ir::fuse(work.program, work.purpose.fusion);
  ir::form_clusters(work.program, work.clusters);
  work.lowered.separations = std::move(work.clusters.separations);
}

void make_kernels(Lowering& work) {
  work.lowered.kernels = ir::make_kernels(work.program, work.clusters, work.purpose.annotate);
}

void make_plan(Lowering& work) {
  work.lowered.plan = ir::make_plan(work.program, work.lowered.kernels, work.listing.input_count());
  ir::plan_memory(work.lowered.plan);
}

constexpr Pass pipeline[] = {
    {"elaborate", Level::nested, elaborate},
    {"narrow_positions", Level::nested, plain<ir::narrow_positions>},
    {"count_small_keys", Level::nested, plain<ir::count_small_keys>, When::fusing_locally},
    {"fuse_filters", Level::nested, fuse_filters},
    {"fuse_groups", Level::nested, fuse_groups, When::fusing},
    {"keep_views", Level::nested, plain<ir::keep_views>},
    {"box_folds", Level::nested, plain<ir::box_folds>, When::fusing_locally},
    {"run_per_element", Level::nested, run_per_element},
    {"lift_loops", Level::nested, plain<ir::lift_loops>},
    {"run_operators_per_element", Level::nested, plain<ir::run_operators_per_element>},
    {"flatten_nesting", Level::flat, flatten_nesting},
    {"find_contractions", Level::flat, plain<ir::find_contractions>, When::fusing},
    {"run_products_in_chunks", Level::flat, run_products_in_chunks, When::fusing_locally},
    {"fuse_products", Level::flat, plain<ir::fuse_products>, When::fusing},
    {"make_kernel_loops", Level::flat, plain<ir::make_kernel_loops>},
    {"follow_layout", Level::flat, plain<ir::follow_layout>, When::fusing},
    {"bind_literals", Level::bound, bind_literals},
    {"find_recurrences", Level::bound, find_recurrences, When::fusing},
    {"updates_as_stencils", Level::bound, plain<ir::updates_as_stencils>, When::fusing},
    {"hoist_loop_checks", Level::bound, plain<ir::hoist_loop_checks>, When::fusing},
    {"mask_folds", Level::bound, plain<ir::mask_folds>, When::fusing},
    {"reuse_state", Level::bound, plain<ir::reuse_state>, When::fusing_locally},
    {"isolate_updates", Level::bound, isolate_updates},
    {"inline_sparse_reads", Level::bound, plain<ir::inline_sparse_reads>, When::fusing},
    {"fuse", Level::clustered, fuse},
    {"distribute", Level::clustered, distribute, When::distributing},
    {"parallelize_sweeps", Level::clustered, parallelize_sweeps},
    {"tile_stencils", Level::clustered, tile_stencils, When::fusing},
    {"skip_unread", Level::pruned, plain<ir::skip_unread>},
    {"make_kernels", Level::planned, make_kernels},
    {"make_plan", Level::planned, make_plan},
};

void run_pass(const Pass& pass, Lowering& work) {
  const std::size_t old_kernels = work.lowered.kernels.size();
  const auto start = std::chrono::steady_clock::now();
  timed_step("optimizer", pass.name, [&] { pass.run(work); });
  const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
  if (std::getenv("ESPALIER_PRINT") != nullptr) {
    fmt::print(stderr, "--- after {}, which took {:.3f} ms\n{}", pass.name, time.count(), ir::print(work.program));
    for (std::size_t k = old_kernels; k < work.lowered.kernels.size(); ++k)
      fmt::print(stderr, "--- kernel {}\n{}", k, ir::print(*work.lowered.kernels[k].kernel));
  }
  if (std::getenv("ESPALIER_VERIFY") != nullptr) ir::verify(work.program, pass.level, pass.name);
}

} // namespace

Lowered lower(const Listing& listing, const std::vector<std::optional<Bits>>& constants, const Purpose& purpose) {
  Lowering work{.listing = listing, .constants = constants, .purpose = purpose};
  for (const Pass& pass : pipeline) {
    if (applies(pass.when, purpose)) run_pass(pass, work);
  }
  return std::move(work.lowered);
}

} // namespace espalier::detail
