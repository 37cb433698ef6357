#include "analysis.hpp"

namespace espalier::tree {

Analysis::Analysis(const Program& program)
    : Forest(unchecked(program.depth)), parent_role(gather_or(program.role, parent, role::other)),
      variable(cond(has_name(program.role), as_nodes(program.value), -1)) {
  const Index count = program.names.size();
  const Marks binds = program.role == role::binder;
  binder = scatter_if(fill(count, -1), variable, node, binds);
  is_local = gather_or(depth, binder, 0) > 0;
  const Marks defines_again = gather_or(binder, cond(binds & (depth == 0), variable, -1), -1) != node;
  is_assigned = scatter_if(fill(count, false), variable, true,
                           (program.role == role::assignment) | (binds & (depth == 0) & defines_again));
}

Nodes operators_named(const Values& names, const Language& language) {
  std::vector<std::int32_t> positions;
  for (std::int32_t position = 0; const Operator& each : language.operators) {
    if (each.name < 0) throw CheckError("operator " + std::to_string(position) + " has a negative name");
    positions.resize(std::max(positions.size(), static_cast<std::size_t>(each.name) + 1), -1);
    if (std::exchange(positions[static_cast<std::size_t>(each.name)], position) >= 0)
      throw CheckError("two operators have the name " + std::to_string(each.name));
    ++position;
  }
  return gather_or(use(std::move(positions)), names, -1);
}

Marks operator_has(const Nodes& operators, const Language& language,
                   const std::function<bool(const Operator&)>& property) {
  std::vector<bool> has;
  for (const Operator& each : language.operators) has.push_back(property(each));
  return gather_or(use(has), operators, false);
}

Program keeping(const Program& program, const Marks& keep) {
  const auto [depth, roles, value, source] =
      unzip(compact(zip(program.depth, program.role, program.value, program.source), keep));
  return {{depth, roles, value}, source, program.names};
}

} // namespace espalier::tree
