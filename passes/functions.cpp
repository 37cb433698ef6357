#include "functions.hpp"

namespace espalier::tree {

Functions::Functions(const Analysis& tree, const Marks& marked)
    : nodes(compact(tree.node, marked)), outside(as_nodes(nodes.size())),
      number(exclusive_scan(as_nodes(marked), 0, std::plus{})),
      owner(gather_or(number, closest_ancestor(tree, marked), outside)), home(gather_or(owner, tree.binder, outside)) {}

// Variables and functions are the vertices of a graph, with an edge from each to every function that uses it. A search
// from a variable, which may not enter the function that binds it, reaches exactly the functions that need it.
Lists Functions::needs(const Nodes& used, const Nodes& users) const {
  const Node variables = as_nodes(home.size());
  const Lists edges = Lists::from_pairs(used, variables + users, home.size() + outside + 1);
  const Nodes starts = as_nodes(where(take(edges.sizes(), variables) > 0));
  const Reached reached = reach(edges, starts, variables + gather(home, starts));
  return Lists::from_pairs(reached.vertex - variables, reached.start, outside);
}

Vector<Nodes> free_variables(const Program& program) {
  const Analysis tree(program);
  const Marks is_function = program.role == role::function;
  const Functions functions(tree, is_function);
  const Nodes used = cond(is_function, as_nodes(program.names.size()) + functions.number, tree.variable);
  const auto [what, users] = unzip(compact(zip(used, functions.owner), is_function | is_use(program.role)));
  const Lists needs = functions.needs(what, users);
  return from_offsets(needs.items, needs.first);
}

} // namespace espalier::tree
