// The loop of a sweep becomes a scatter of each point to itself, which reads the arrays that it writes.
#include "ir/rewrite.hpp"
#include "optimize/grids/grid_passes.hpp"

#include <algorithm>

namespace espalier::detail::ir {
namespace {

// On a GPU, later points still run after a failure, and a loop over the meaningless values might never end.
bool loops_and_fails(const Program& program, const Ids& work) {
  bool loops = false;
  bool fails = false;
  visit(program, work, [&](Id id) {
    loops |= is_sequential(program[id].code) && program.varies(id);
    fails |= program[id].code == Code::raise;
    return program.varies(id);
  });
  return loops && fails;
}

std::optional<Id> as_cluster(Builder builder, Clusters& clusters, const Loop& loop) {
  Program& program = builder.program();
  const Ids extents = program.shape(loop.state[0]);
  const auto fields = std::ranges::count_if(loop.state, [&](Id field) { return program[field].rank != no_rank; });
  const auto is_fault = [&](Id field) { return has_role(program[field], VariableRole::fault); };
  if (extents.size() < 2 || std::ranges::any_of(loop.state, is_fault)) return std::nullopt;
  const Ids arrays(loop.state.begin(), loop.state.begin() + fields);
  const Ids point(loop.state.begin() + fields, loop.state.end() - std::ssize(extents));
  Cluster cluster{.place = {}, .indices = builder.indices(extents), .grid = GridForm{.form = form::Wavefront{}}};
  Rewriter at = substitution(builder, point, cluster.indices);
  ClusterLaunch whole{.cluster = clusters.clusters.size(), .variables = arrays};
  for (std::size_t k = 0; k < arrays.size(); ++k) {
    Operation update = at.body_of(program[program.source_of(loop.next[k]).value()].as<Operation>());
    if (loops_and_fails(program, body_of(update))) return std::nullopt;
    update.is_member = true;
    update.guard = loop.guard;
    update.indices = cluster.indices;
    update.kind = Scatter{.destination = {loop.init[k]}, .target = positions_of(update)};
    cluster.grid->halo.include(halo_of_all(program, body_of(update), cluster.indices));
    whole.members.push_back(program.intern(encode(update)));
    cluster.members.push_back({.operation = whole.members.back(), .outputs = {cluster.outputs++}});
  }
  whole.arguments.push_back(builder.cast(loop.enter, Type::i64));
  whole.arguments.insert(whole.arguments.end(), loop.init.end() - std::ssize(extents), loop.init.end());
  clusters.clusters.push_back(std::move(cluster));
  return program.intern(encode(whole));
}

} // namespace

void parallelize_sweeps(Program& program, Clusters& clusters) {
  std::unordered_map<Id, Id> replacements;
  visit(program, program.roots(), [&](Id id) {
    if (program[id].code != Code::kernel_loop || program.varies(id)) return program.needs_work(id);
    const Loop loop = program[id].as<Loop>();
    if (!has_role(program[loop.state[0]], VariableRole::swept_grid)) return true;
    if (const std::optional<Id> cluster = as_cluster(Builder(program), clusters, loop))
      replacements.emplace(id, *cluster);
    return true;
  });
  replace_all(program, replacements, verbatim(program));
}

} // namespace espalier::detail::ir
