// Variables and functions are the vertices of a graph, with an edge from each to the function that it is in. A search
// from a variable, which may not enter the function that binds it, reaches exactly the functions in which it is free.
#include "reach.hpp"

namespace espalier::tree {

Vector<Nodes> free_variables(const Program& program) {
  const Analysis tree(program);
  const Marks is_function = program.role == role::function;
  const Node variable_count = as_nodes(program.names.size());
  // The vertex after those of the functions stands for the code outside them all.
  const Node outside = variable_count + as_nodes(count(is_function));
  const Nodes function_vertex = exclusive_scan(as_nodes(is_function), variable_count, std::plus{});
  const Nodes owner = gather_or(function_vertex, closest_ancestor(tree, is_function), outside);

  const auto [used, users] =
      unzip(compact(zip(cond(is_function, function_vertex, tree.variable), owner), is_function | is_use(program.role)));
  const Lists edges = Lists::from_pairs(used, users, outside + 1);
  const Nodes starts = as_nodes(where(take(edges.sizes(), variable_count) > 0));
  const Reached reached = reach(edges, starts, gather_or(owner, gather(tree.binder, starts), outside));
  const Lists free = Lists::from_pairs(reached.vertex - variable_count, reached.start, outside - variable_count);
  return from_offsets(free.items, free.first);
}

} // namespace espalier::tree
