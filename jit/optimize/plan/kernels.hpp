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
  std::vector<step::Output> outputs;         ///< Their slots are not assigned yet.
  std::vector<bool> is_array;                ///< Says for each output whether it is an array.
  Halo halo = {};                            ///< The halo of all its reads, for `explain`.
  Origins origins = {};                      ///< The sorted origins of all its work.
  std::optional<Split> split = std::nullopt; ///< How ranks divide it. The slots of its measures are not assigned yet.
};

/// A cluster whose reads have become loads, and whose members write to positions in memory.
struct LoweredCluster {
  Ids indices;
  std::uint64_t outer_axes = 0;
  std::vector<Member> members;
  const GridForm* grid = nullptr;
  Ids arguments = {}, variables = {}; ///< These are copied from its `ClusterLaunch`.
  std::vector<Interior> interiors = {};
};

/// Whether a member's rounding depends on where rows end. That is so for a floating-point fold that is not commutative,
/// which associates its operands by rows.
bool depends_on_rows(const Program& program, const Member& member);
Interior find_interior(Builder builder, const LoweredCluster& cluster, std::size_t stage);

/// Reverses the walk if the cluster scans from the right, and merges neighboring axes that are only used together.
void choose_iteration(Builder builder, LoweredCluster& cluster, bool from_right);

/// Whether a kernel computes `id` itself, rather than getting it as an argument.
bool stays_in_kernel(const Program& program, Id id);
/// These copy the work of a kernel into a Program of its own.
KernelUse extract_kernel(Builder builder, const LoweredCluster& cluster, int outputs);
KernelUse extract_kernel(Builder builder, Loop loop);
KernelUse extract_kernel(Builder builder, PerElement each);
KernelUse describe_library_call(const Program& program, const LibraryCall& call);

void describe_for_gpu(const Kernel& kernel, form::Fused& fused);
void describe_only_fold(Kernel& kernel);
void find_transposed_loads(Kernel& kernel);

/// What a kernel was made from, as it was before `choose_iteration`.
struct KernelSource {
  const std::unordered_map<Id, Ids>& indices_of_loads; ///< The indices of the read that each load stands for.
  const Cluster* cluster = nullptr;                    ///< This and the next are null for a library call or a loop.
  const LoweredCluster* lowered = nullptr;
};

/// Adds to a kernel the facts that some way of running it needs, such as how ranks divide it.
using KernelAnnotator = std::function<void(Builder, KernelUse&, const KernelSource&)>;

/// `annotate` may be empty.
std::vector<KernelUse> make_kernels(Program& program, const Clusters& clusters, const KernelAnnotator& annotate);

} // namespace espalier::detail::ir
