// Turns clusters into kernels. Afterward the Program holds only what the Plan does.
#pragma once

#include "ir/builder.hpp"
#include "ir/halo.hpp"
#include "optimize/fusion/cluster.hpp"
#include "plan.hpp"

namespace espalier::detail::ir {

/// The operands of a `kernel` instruction.
struct KernelArguments {
  Id guard = Program::yes;
  Ids extents = {}, scalars = {}, inputs = {};
  Ids sources = {}, counts = {}; ///< For each output that starts as a copy.
  Ids measures = {};             ///< Of its `Split`.
};

/// What the `number` of a `kernel` instruction stands for.
struct KernelUse {
  std::shared_ptr<Kernel> kernel;
  KernelArguments arguments;
  std::vector<step::Output> outputs;         ///< Without their slots.
  std::vector<bool> is_array;                ///< For each output.
  Halo halo = {};                            ///< Of all its reads, for `explain`.
  Origins origins = {};                      ///< Of all its work, in order.
  std::optional<Split> split = std::nullopt; ///< Without its measures.
};

std::vector<KernelUse> make_kernels(Program& program, const Clusters& clusters, const std::optional<Sharing>& sharing);

/// Members whose reads have become loads, and whose `target` is a position in memory.
struct LoweredCluster {
  Ids indices;
  std::uint64_t outer_axes = 0;
  std::vector<Member> members;
  const GridForm* grid = nullptr;
  Ids arguments = {}; ///< Scalars and arrays that the runtime needs too. They come first among the kernel's.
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
KernelUse describe_routine(const Program& program, const Operation& routine);

void describe_for_gpu(const Kernel& kernel, form::Fused& fused);
void find_transposed_loads(Kernel& kernel);

/// What tells the ranks' needs apart. The members are those of a kernel before `choose_iteration`.
struct SplitSource {
  const Sharing& sharing;
  const std::unordered_map<Id, Ids>& indices_of_loads;
  const LoweredCluster* cluster = nullptr; ///< Null for a routine or a loop.
  Roles roles = {};
  bool from_right = false;
};
void describe_split(Builder builder, KernelUse& use, const SplitSource& source);

} // namespace espalier::detail::ir
