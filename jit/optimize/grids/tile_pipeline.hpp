// Clusters of maps over one grid that run one after the other on each tile, as one kernel.
#pragma once

#include "ir/builder.hpp"
#include "optimize/fusion/cluster.hpp"

namespace espalier::detail::ir {

/// An array that stays in a tile's buffer: an output of a stage, or the state of a loop.
struct TiledArray {
  Id array = 0;
  std::size_t last_reader = 0; ///< The last stage that reads it.
};

struct Pipeline {
  Ids stages;              ///< `cluster` instructions, each after those that it reads.
  std::vector<Halo> needs; ///< Where each stage's values are needed, around a tile.
  std::vector<TiledArray> arrays;

  // The rest is set only if the pipeline is the step of a loop.
  Ids state, next; ///< The loop's arrays that change. They are among `arrays`.
  Ids copied; ///< For each of those, the array of the state that its last stage only copies, or else `Program::no`.
  Ids counters, increments;
  Halo growth;
};

/// Describes the pipeline for a single step, and leaves the size of the tile open.
TileTraits tile_traits(const Program& program, const Pipeline& pipeline);

/// Adds the cluster, and gives its instruction. If the pipeline is a loop, one launch takes `steps` steps.
Id add_pipeline(Builder builder, Clusters& clusters, const Pipeline& pipeline, const TileTraits& traits,
                std::optional<Id> steps);

} // namespace espalier::detail::ir
