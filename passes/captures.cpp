#include "captures.hpp"

namespace espalier::tree {
namespace {

Marks inner_functions(const Program& program, const Analysis& tree) {
  return (program.role == role::function) & (tree.depth > as_nodes(tree.parent_role == role::binder));
}

} // namespace

// A function that is only ever called by its name is direct: its callers can pass it what it captures, so it needs no
// closure. A caller then needs those variables too, which `Functions::needs` propagates. A variable lives in a box if a
// copy of it could go stale: if it is captured and assigned, or if it is passed before it has its first value.
Captures::Captures(const Program& program, const Analysis& tree)
    : is_inner(materialize(inner_functions(program, tree))), functions(tree, is_inner) {
  const Index variables = program.names.size();
  const Marks is_value = (program.role == role::variable) & (rotate(program.role, 1) != role::call);
  const Marks escapes = scatter_if(tree.is_assigned, tree.variable, true, is_value);
  const Nodes name = map(functions.nodes, [&](const Node& node) {
    return cond(tree.parent_role[node] == role::binder, tree.variable[node - 1], -1);
  });
  is_direct = !gather_or(escapes, name, true);
  callee = scatter_if(fill(variables, -1), name, iota<std::int32_t>(name.size()), is_direct);

  const Nodes own = cond(is_use(program.role), tree.variable, -1);
  const Nodes home = gather_or(cond(tree.is_local & (callee < 0), functions.home, -1), own, -1);
  outer_uses = compact(tree.node, (home >= 0) & (home != functions.owner));
  const Nodes outer_variable = gather(tree.variable, outer_uses);

  const Nodes called = gather_or(callee, own, -1);
  const Nodes sites = concat(compact(tree.node, called >= 0), compact(functions.nodes, !is_direct));
  const Nodes site_function = map(sites, [&](const Node& site) {
    return cond(is_inner[site], functions.number[site], callee[tree.variable[site]]);
  });
  captured = functions.needs(concat(outer_variable, as_nodes(variables) + site_function),
                             gather(functions.owner, concat(outer_uses, sites)));

  using Site = Exp<std::tuple<std::int32_t, std::int32_t>>;
  const Nodes sizes = captured.sizes();
  std::tie(argument_site, argument_variable) = unzip(materialize(expand(
      zip(sites, site_function), [&](const Site& site) { return sizes[get<1>(site)]; },
      [&](const Site& site, const Index& k) {
        return std::tuple{get<0>(site), captured.items[captured.first[get<1>(site)] + k]};
      })));
  const Marks is_too_soon = zip_with(argument_site, argument_variable, [&](const Node& site, const Node& variable) {
    return (functions.owner[site] == functions.home[variable]) & (site < tree.end[tree.binder[variable]]);
  });
  is_early = scatter_if(fill(variables, false), argument_variable, true, is_too_soon);
  is_boxed = materialize(is_early | (tree.is_assigned & scatter(fill(variables, false), outer_variable, true)));
}

Node Captures::place_of(const Node& function, const Node& variable) const {
  using Range = std::tuple<Node, Node>;
  const auto halve = [&](const Range& range) {
    const auto& [low, high] = range;
    const Node middle = low + ((high - low) >> 1);
    return cond(captured.items[middle] <= variable, Range{middle, high}, Range{low, middle});
  };
  const auto is_wide = [](const Range& range) { return std::get<1>(range) - std::get<0>(range) > 1; };
  return std::get<0>(while_loop(Range{captured.first[function], captured.first[function + 1]}, is_wide, halve));
}

} // namespace espalier::tree
