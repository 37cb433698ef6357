#include "engine/purpose.hpp"

#include "distribute/distribute.hpp"
#include "ranks/group.hpp"

namespace espalier::detail {

Purpose purpose_of(const Options& options, Speculation speculation) {
  Purpose purpose{
      .speculation = speculation,
      .favors_long_loops = options.target == Target::cpu && !options.ranks,
      .reports_progress = options.progress && !options.ranks,
      .chunks = options.target == Target::cpu ? ir::chunks_on_cpu : ir::chunks_on_gpu,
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
