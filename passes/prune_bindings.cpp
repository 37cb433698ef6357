// The removal of dead bindings.
#include "reach.hpp"

namespace espalier::tree {
namespace {

/// Whether running each node, apart from its children, can fail or have a side effect.
Marks has_effect(const Program& program, const Analysis& tree, const Language& language) {
  using enum Operator::Failure;
  const Nodes operators = operators_named(cond(program.role == role::operation, program.value, -1), language);
  const auto has = [&](const std::function<bool(const Operator&)>& property) {
    return operator_has(operators, language, property);
  };
  const Nodes operands = child_counts(tree);
  const Marks fits = ((operands == 0) & has([](const Operator& each) { return each.identity.has_value(); })) |
                     ((operands == 1) & has([](const Operator& each) { return bool{each.unary}; })) |
                     ((operands == 2) & has([](const Operator& each) { return bool{each.binary}; })) |
                     ((operands > 2) & has(&Operator::is_variadic));
  const Marks is_safe = fits & has([](const Operator& each) { return each.failure != sometimes; });
  const Marks needs_numbers = has([](const Operator& each) { return each.failure == on_other_types; });
  const Marks is_bad_operand =
      gather_or(needs_numbers, tree.parent, false) & (program.role != role::integer) & !has(&Operator::gives_number);
  const Nodes defined_from =
      cond(tree.is_local, 0, cond(tree.is_assigned, INT32_MAX, gather_or(tree.end, tree.binder, INT32_MAX)));
  const Marks is_undefined = (program.role == role::variable) & (gather_or(defined_from, tree.variable, 0) > tree.node);
  const Marks is_risky = is_any(program.role, role::other, role::call, role::assignment) |
                         ((program.role == role::operation) & !is_safe) | is_undefined;
  return scatter_if(is_risky, tree.parent, true, is_bad_operand);
}

/// Whether each subtree holds an effect that is not inside one of its functions. A node's key is twice the number of
/// functions above it, minus 1 for an effect. Within a subtree, only such an effect has a smaller key than a root
/// without an effect, so one search for the next smaller value answers this for all those roots.
Marks holds_effect(const Program& program, const Analysis& tree, const Marks& effects) {
  const Marks is_function = program.role == role::function;
  const Nodes functions_above = marks_on_path(tree, is_function) - as_nodes(is_function);
  return next_smaller(2 * functions_above - as_nodes(effects)) < tree.end;
}

Program without_needless_blocks(const Program& program) {
  const Forest forest = Forest::unchecked(program.depth);
  const Marks has_one_child = (forest.end > forest.node + 1) & (rotate(forest.end, -1) == forest.end);
  const Marks goes = is_block(program.role) & has_one_child & (rotate(program.role, -1) != role::binder);
  Program next = program;
  next.depth = program.depth - marks_on_path(forest, goes);
  return keeping(next, !goes);
}

} // namespace

Marks has_effects(const Program& program, const Language& language) {
  const Analysis tree(program);
  const Marks own = has_effect(program, tree, language);
  return own | holds_effect(program, tree, own);
}

// This is mark and sweep. A use keeps its variable alive if the closest removable binder above the use is alive, or if
// there is no such binder. That gives a graph on the variables, and the binders that a search of it does not reach are
// removed.
Program prune_bindings(const Program& program, const Language& language) {
  const detail::InPass pass("prune_bindings");
  const Analysis tree(program);
  const Marks is_removable = (program.role == role::binder) & is_block(tree.parent_role) &
                             !holds_effect(program, tree, has_effect(program, tree, language));
  const Node always = as_nodes(program.names.size());
  const Nodes user = gather_or(tree.variable, closest_ancestor(tree, is_removable), always);
  const Marks matters =
      is_use(program.role) & gather_or(gather_or(is_removable, tree.binder, false), tree.variable, false);
  const auto [from, to] = unzip(compact(zip(user, tree.variable), matters));
  const Reached alive = reach(Lists::from_pairs(from, to, always + 1), fill(1, always), fill(1, -1));
  const Marks is_dead =
      is_removable & !gather_or(scatter(fill(always, false), alive.vertex, true), tree.variable, false);
  return without_needless_blocks(keeping(program, !(is_dead | is_below(tree, is_dead))));
}

} // namespace espalier::tree
