// Checks and repairs a program that a user's own pass has edited.
#include "analysis.hpp"

namespace espalier::tree {
namespace {

/// Gives `program` with roles that raise unless its columns fit, and each variable's number has a name.
Program with_known_numbers(const Program& program, const std::string& operation, std::source_location at) {
  Program checked = program;
  static_cast<Syntax&>(checked) = checked_syntax(program, Forest(program.depth, operation.c_str(), at), operation, at);
  const Index unknown = find(has_name(checked.role) & (checked.value >= program.names.size()));
  checked.role =
      check(program.source.size() == program.depth.size(), checked.role,
            {operation + ": there are {} sources for {} nodes", at}, program.source.size(), program.depth.size());
  checked.role =
      check(unknown < 0, checked.role, {operation + ": node {} has the variable {}, but there are only {} names", at},
            unknown, program.value[unknown], program.names.size());
  return checked;
}

} // namespace

// A program is right if looking up its numbers as if they were names finds the one binder that has each.
Program verify(const Program& program, std::source_location at) {
  const detail::InPass pass("verify");
  Program checked = with_known_numbers(program, "verify", at);
  const Analysis tree(checked);
  const Marks binds = checked.role == role::binder;
  const Nodes binder_counts = scatter_if(fill(program.names.size(), 0), tree.variable, 1, binds, std::plus{});
  const Index twice = find(binds & (tree.depth > 0) & (gather_or(binder_counts, tree.variable, 0) > 1));
  // Only a global variable, whose number is its name, may be defined outside the program.
  const Marks needs_binder = tree.is_local | (program.names != iota<std::int32_t>(program.names.size()));
  const Index stray =
      find(is_use(checked.role) & gather_or(needs_binder, tree.variable, false) & (binders(checked, at) < 0));
  const Roles roles = check(
      twice < 0, checked.role,
      {"verify: node {} binds the variable {}, and so does another; after copying code, call with_fresh_binders", at},
      twice, program.value[twice]);
  checked.role =
      check((twice >= 0) | (stray < 0), roles,
            {"verify: node {} uses the variable {} outside the scope of any binder", at}, stray, program.value[stray]);
  // Whichever of the columns is used raises.
  std::tie(checked.depth, checked.role, checked.value) = unzip(zip(checked.depth, checked.role, checked.value));
  return checked;
}

Program with_fresh_binders(const Program& program, std::source_location at) {
  const detail::InPass pass("with_fresh_binders");
  const Program fresh = resolve(with_known_numbers(program, "with_fresh_binders", at), {}, at);
  return {fresh, gather(program.source, fresh.source), gather(program.names, fresh.names)};
}

Variables variables(const Program& program) {
  const Analysis tree(program);
  return {.binder = tree.binder, .is_local = tree.is_local, .is_assigned = tree.is_assigned};
}

} // namespace espalier::tree
