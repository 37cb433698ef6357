// Chooses how a kernel walks its space.
#include "ir/rewrite.hpp"
#include "optimize/plan/kernels.hpp"

#include <algorithm>

namespace espalier::detail::ir {
namespace {

/// Substitutes `values` for `variables` in the members, and puts their index arithmetic in normal form.
std::vector<Member> reindexed(Builder builder, std::vector<Member> members, const Ids& variables, const Ids& values) {
  const Program& program = builder.program();
  Rewriter rewriter(program, replacing(program, variables, values),
                    [&](Id, Instruction instruction) { return add_normalized(builder, std::move(instruction)); });
  for (Member& member : members) member.operation = rewriter.body_of(member.operation);
  return members;
}

/// Merges an axis with the next, if their indices only ever appear as `i * extent + j`.
void try_to_merge(Builder builder, LoweredCluster& cluster, std::size_t axis) {
  const Program& program = builder.program();
  const Ids pair{cluster.indices[axis], cluster.indices[axis + 1]};
  const Ids extents = program.extents(pair);
  const Ids merged = builder.indices({builder.product(extents)});
  const Ids values = builder.unravel(merged[0], extents);
  std::vector<Member> members = reindexed(builder, cluster.members, pair, values);
  bool divides = false;
  for (const Member& member : members) {
    visit(program, body_of(member.operation), [&](Id id) {
      divides = divides || (id == values[0] && id != merged[0]);
      return !divides && program.uses_any(id, merged);
    });
  }
  if (divides) return;
  cluster.members = std::move(members);
  cluster.indices[axis] = merged[0];
  cluster.indices.erase(cluster.indices.begin() + static_cast<std::ptrdiff_t>(axis) + 1);
}

} // namespace

bool depends_on_rows(const Program& program, const Member& member) {
  return member.operation.code() == Code::fold && !member.operation.combiner().is_commutative &&
         std::ranges::any_of(member.operation.elements, [&](Id field) { return is_floating(program[field].type); });
}

void choose_iteration(Builder builder, LoweredCluster& cluster, bool from_right) {
  const Program& program = builder.program();
  if (from_right) {
    const Id index = cluster.indices[static_cast<std::size_t>(std::countr_one(cluster.outer_axes))];
    const Id mirrored = builder.minus(builder.minus(program.extent_of(index), builder.integer(1)), index);
    cluster.members = reindexed(builder, cluster.members, {index}, {mirrored});
  }
  if (cluster.outer_axes != 0 ||
      std::ranges::any_of(cluster.members, [&](const Member& member) { return depends_on_rows(program, member); }))
    return;
  for (std::size_t axis = cluster.indices.size(); axis-- > 1;) try_to_merge(builder, cluster, axis - 1);
}

} // namespace espalier::detail::ir
