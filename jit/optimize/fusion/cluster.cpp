#include "optimize/fusion/cluster.hpp"

#include "ir/rewrite.hpp"

namespace espalier::detail::ir {
namespace {

Verdict replacement(Program& program, const Clusters& clusters, Id id) {
  if (const auto found = clusters.forwarded.find(id); found != clusters.forwarded.end())
    return Verdict::redirect(found->second);
  const Instruction& instruction = program[id];
  const auto result = instruction.match<Result>();
  const auto home = clusters.homes.find(result ? result->source : id);
  if (home == clusters.homes.end()) return {};
  const std::vector<ClusterMember>& members = clusters.clusters[home->second.cluster].members;
  ClusterLaunch cluster{.cluster = home->second.cluster};
  for (const ClusterMember& member : members) cluster.members.push_back(member.operation);
  const int output = members[home->second.member].outputs[result ? result->number : 0];
  return Verdict::redirect(program.intern(instruction.with(Result{.source = program.intern(encode(cluster)),
                                                                  .number = to_bits(output),
                                                                  .is_array = instruction.rank != no_rank,
                                                                  .shape = program.shape(id)})));
}

} // namespace

bool Cluster::admits(const Operation& operation) const {
  if (contracts || operation.is_contraction()) return false;
  if (operation.code() == Code::generate || operation.code() == Code::scatter) return true;
  if (!folds && !scans && !filters) return true;
  if (operation.outer_axes() != outer_axes || operation.from_right() != from_right ||
      operation.is_recurrence() != recurs)
    return false;
  // Along rows, a fold may split its axis into blocks, which a scan in the same kernel could not follow.
  return outer_axes == 0 || (operation.code() == Code::fold ? !scans : !folds);
}

bool Cluster::can_follow(const Operation& fold) const {
  return fold.code() == Code::fold && fold.outer_axes() != 0 && !folds && !scans && !filters && !scatters;
}

void Cluster::adapt_to(const Operation& operation) {
  folds |= operation.code() == Code::fold;
  scans |= operation.code() == Code::scan;
  filters |= operation.code() == Code::filter;
  scatters |= operation.code() == Code::scatter;
  recurs |= operation.is_recurrence();
  contracts |= operation.is_contraction();
  from_right |= operation.from_right();
  outer_axes |= operation.outer_axes();
}

Ids Cluster::outer_indices() const { return indices_on(indices, outer_axes); }

void form_clusters(Program& program, const Clusters& clusters) {
  rewrite_roots(program, {program, [&](Id id) { return replacement(program, clusters, id); }, verbatim(program)});
}

} // namespace espalier::detail::ir
