// Turns clusters into kernels. Afterward the Program holds only what the Plan does.
#pragma once

#include "ir/builder.hpp"
#include "ir/halo.hpp"
#include "optimize/fusion/cluster.hpp"
#include "plan.hpp"

#include <functional>

namespace espalier::detail::ir {

/// A kernel, and what one `Launch` of it takes and gives.
struct KernelUse {
  std::shared_ptr<Kernel> kernel;
  Launch arguments;
  std::vector<step::Output> outputs;         ///< Without their slots.
  std::vector<bool> is_array;                ///< For each output.
  Halo halo = {};                            ///< Of all its reads, for `explain`.
  Origins origins = {};                      ///< Of all its work, in order.
  std::optional<Split> split = std::nullopt; ///< Without its measures.
};

/// A cluster whose reads have become loads, and whose members write to positions in memory.
struct LoweredCluster {
  Ids indices;
  std::uint64_t outer_axes = 0;
  std::vector<Member> members;
  const GridForm* grid = nullptr;
  Ids arguments = {}, variables = {}; ///< Those of its `ClusterLaunch`.
  std::vector<Interior> interiors = {};
};

/// How a fold that is not commutative groups its operands depends on where rows end, and so does its rounding.
bool depends_on_rows(const Program& program, const Member& member);
Interior find_interior(Builder builder, const LoweredCluster& cluster, std::size_t stage);

/// Walks from the right if the cluster's scans do, and merges neighboring axes that nothing tells apart.
void choose_iteration(Builder builder, LoweredCluster& cluster, bool from_right);

/// Whether a kernel computes `id` itself, and does not get it as an argument.
bool stays_in_kernel(const Program& program, Id id);
/// Copy the work of a kernel into a Program of its own.
KernelUse extract_kernel(Builder builder, const LoweredCluster& cluster, int outputs);
KernelUse extract_kernel(Builder builder, Loop sequence);
KernelUse describe_routine(const Program& program, const LibraryCall& call);

void describe_for_gpu(const Kernel& kernel, form::Fused& fused);
void find_transposed_loads(Kernel& kernel);

/// What a kernel was made from, before it chose how to walk its space.
struct KernelSource {
  const std::unordered_map<Id, Ids>& indices_of_loads; ///< The indices of the read that each load stands for.
  const Cluster* cluster = nullptr;                    ///< This and the next are null for a library call or a loop.
  const LoweredCluster* lowered = nullptr;
};

/// Adds to a kernel what some way of running it needs to know.
using KernelAnnotator = std::function<void(Builder, KernelUse&, const KernelSource&)>;

/// `annotate` may be empty.
std::vector<KernelUse> make_kernels(Program& program, const Clusters& clusters, const KernelAnnotator& annotate);

} // namespace espalier::detail::ir
