#include "analysis.hpp"

#include <set>

namespace espalier::tree {

Analysis::Analysis(const Program& program)
    : Forest(unchecked(program.depth)), parent_role(gather_or(program.role, parent, role::other)),
      variable(cond(has_name(program.role), as_nodes(program.value), -1)) {
  binder = binders_of_variables(program);
  is_local = gather_or(depth, binder, 0) > 0;
  is_assigned = assigned_variables(program, compact(node, depth == 0));
}

Program fitted(const Program& program, const std::string& operation) {
  const Index size = program.depth.size();
  const Index shortest = min(min(program.role.size(), program.value.size()), min(program.source.size(), size));
  const Index longest = max(max(program.role.size(), program.value.size()), max(program.source.size(), size));
  Program checked = program;
  checked.depth = check(shortest == longest, take(program.depth, shortest),
                        operation + ": the columns of the program have from {} to {} elements", shortest, longest);
  return checked;
}

Nodes binders_of_variables(const Program& program) {
  return scatter_if(fill(program.names.size(), -1), program.value, iota<std::int32_t>(program.value.size()),
                    program.role == role::binder);
}

Marks assigned_variables(const Program& program, const Nodes& roots) {
  const Nodes definitions = scatter_if(fill(program.names.size(), 0), gather(program.value, roots), 1,
                                       gather(program.role, roots) == role::binder, std::plus{});
  return scatter_if(definitions > 1, program.value, true, program.role == role::assignment);
}

void require_distinct_operators(const Language& language) {
  std::set<std::int32_t> names;
  for (const Operator& each : language.operators) {
    if (each.name < 0) throw CheckError("operator " + std::to_string(names.size()) + " has a negative name");
    if (!names.insert(each.name).second) throw CheckError("two operators have the name " + std::to_string(each.name));
  }
}

Nodes operators_named(const Values& names, const Language& language) {
  require_distinct_operators(language);
  std::vector<std::int32_t> positions;
  for (std::int32_t position = 0; const Operator& each : language.operators) {
    positions.resize(std::max(positions.size(), static_cast<std::size_t>(each.name) + 1), -1);
    positions[static_cast<std::size_t>(each.name)] = position++;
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
