#include "engine/purpose.hpp"

#include "distribute/distribute.hpp"
#include "ranks/group.hpp"

namespace espalier::detail {

namespace {

ir::NestingPolicy nesting_policy(const Options& options) {
  using Choice = ir::NestingPolicy::Choice;
  ir::NestingPolicy policy = options.target == Target::cpu ? ir::NestingPolicy{} : ir::nesting_on_gpu;
  policy.takes_turns = policy.takes_turns && !options.ranks;
  switch (options.nested_work) {
  case NestedWork::automatic:
    policy.choice = !options.fuse ? Choice::flatten : options.ranks ? Choice::least_memory : Choice::best;
    break;
  case NestedWork::flatten: policy.choice = Choice::flatten; break;
  case NestedWork::per_element: policy.choice = Choice::per_element; break;
  case NestedWork::alternate: policy.choice = Choice::alternate;
  }
  return policy;
}

} // namespace

Purpose purpose_of(const Options& options, Speculation speculation) {
  Purpose purpose{
      .speculation = speculation,
      .favors_long_loops = options.target == Target::cpu && !options.ranks,
      .reports_progress = options.progress && !options.ranks,
      .chunks = options.target == Target::cpu ? ir::chunks_on_cpu : ir::chunks_on_gpu,
      .nesting = nesting_policy(options),
      .tiling = {.tile = options.tile, .depth = options.time_depth, .may_use_gpu = options.target != Target::cpu}};
  if (options.ranks) {
    const Sharing sharing = options.ranks->sharing();
    purpose.fusion = ir::fusion_on_ranks;
    purpose.distribute = [sharing](ir::Program& program, ir::Clusters& clusters) {
      ir::distribute(program, clusters, sharing);
    };
    purpose.annotate = ir::split_describer(sharing);
  }
  if (!options.fuse) purpose.fusion = {.fuses = false};
  return purpose;
}

} // namespace espalier::detail
