#include "optimize/fusion/cluster.hpp"

#include "ir/rewrite.hpp"

namespace espalier::detail::ir {
namespace {

Verdict replacement(Program& program, const Clusters& clusters, Id id) {
  if (const auto found = clusters.forwarded.find(id); found != clusters.forwarded.end())
    return Verdict::redirect(found->second);
  const Instruction& instruction = program[id];
  const bool is_result = instruction.code == Code::get;
  const auto home = clusters.homes.find(is_result ? instruction.operands[0] : id);
  if (home == clusters.homes.end()) return {};
  const std::vector<ClusterMember>& members = clusters.clusters[home->second.cluster].members;
  Instruction cluster{.code = Code::cluster, .number = home->second.cluster};
  for (const ClusterMember& member : members) cluster.operands.push_back(member.operation);
  return Verdict::redirect(
      program.intern({.code = Code::get,
                      .type = instruction.type,
                      .rank = instruction.rank,
                      .number = to_bits(members[home->second.member].outputs[is_result ? instruction.number : 0]),
                      .operands = join({program.intern(std::move(cluster))}, program.shape(id))}));
}

} // namespace

bool Cluster::admits(const Operation& operation) const {
  if (operation.code == Code::generate || operation.code == Code::scatter) return true;
  if (!folds && !scans && !filters) return true;
  if (operation.outer_axes != outer_axes || operation.marks.from_right != from_right) return false;
  // With rows, a fold may cut its axis into blocks that a scan cannot follow.
  return outer_axes == 0 || (operation.code == Code::fold ? !scans : !folds);
}

bool Cluster::can_follow(const Operation& fold) const {
  return fold.code == Code::fold && fold.outer_axes != 0 && !folds && !scans && !filters && !scatters;
}

void Cluster::adapt_to(const Operation& operation) {
  folds |= operation.code == Code::fold;
  scans |= operation.code == Code::scan;
  filters |= operation.code == Code::filter;
  scatters |= operation.code == Code::scatter;
  from_right |= operation.marks.from_right;
  outer_axes |= operation.outer_axes;
}

Ids Cluster::outer_indices() const { return Operation{.outer_axes = outer_axes, .indices = indices}.outer_indices(); }

void form_clusters(Program& program, const Clusters& clusters) {
  rewrite_roots(program, {program, [&](Id id) { return replacement(program, clusters, id); }, verbatim(program)});
}

} // namespace espalier::detail::ir
