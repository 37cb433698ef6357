// Name resolution.
#include "analysis.hpp"

namespace espalier::tree {
namespace {

// Passes keep two more bits beside a node's number, and that must fit 32 bits.
constexpr std::int64_t most_program_nodes = std::int64_t{1} << 28;

/// Whether each node has the children that its role asks for, and whether each binder is in a position that allows one.
Marks is_well_formed(const Forest& forest, const Roles& roles) {
  return zip_with(forest.node, roles, forest.end, forest.parent,
                  [&](const Node& node, const Role& own, const Node& end, const Node& parent) {
                    const auto after = [&](const Node& child) { return cond(child < end, forest.end[child], end + 1); };
                    const Role above = cond(parent < 0, role::block, roles[parent]);
                    const auto is_leaf = end == node + 1;
                    const Node second = after(node + 1);
                    const auto is_parameter = (own == role::binder) & (above == role::function);
                    const auto takes_one = (own == role::assignment) | ((own == role::binder) & !is_parameter);
                    const auto takes_none = is_parameter | is_atom(own);
                    const auto has_place = (own != role::binder) | is_parameter |
                                           (is_block(above) & (end != gather_or(forest.end, parent, 0)));
                    const auto precedes_binder =
                        (own != role::binder) & is_any(above, role::function, role::parallel_block) &&
                        end < forest.end[parent] && roles[end] == role::binder;
                    return (own <= role::recursive_block) & has_place & !precedes_binder & (!takes_none || is_leaf) &
                           (!takes_one || second == end) & ((own != role::call) | !is_leaf) &
                           (own != role::condition || after(after(second)) == end);
                  });
}

struct Names {
  explicit Names(const Syntax& syntax)
      : forest(Forest::unchecked(syntax.depth)), roles(syntax.role),
        name(cond(has_name(roles), as_nodes(syntax.value), -1)), count(fold(name, -1, max) + 1),
        binds_locally((roles == role::binder) & (forest.depth > 0)) {}

  /// For a use, the node at which its name is looked up. For a binder, the node at which its scope starts.
  [[nodiscard]] Nodes starts(const Nodes& nodes) const {
    const Marks is_parallel = binds_locally & (gather_or(roles, forest.parent, role::other) == role::parallel_block);
    const Nodes bodies = scatter_if(fill(roles.size(), 0), forest.parent, forest.end, is_parallel, max);
    return map(nodes, [&](const Node& node) {
      const Node scope = forest.parent[node];
      const Node start = cond(roles[scope] == role::recursive_block, scope, max(bodies[scope], forest.end[node]));
      return cond(roles[node] == role::binder, start, node);
    });
  }

  /// Finds each use's local binder without a symbol table. The binders and uses are sorted by name, and then by where
  /// they start. Scopes nest, so a use's binder is the nearest earlier entry of that name whose scope reaches past the
  /// use. That is one search for nearest smaller values, on the negated ends of the scopes.
  [[nodiscard]] Nodes local_binders() const {
    const Marks is_bound = scatter_if(fill(count, false), name, true, binds_locally);
    const Nodes nodes = compact(forest.node, binds_locally | (is_use(roles) & gather_or(is_bound, name, false)));
    const auto by_name = [](const Nodes& names, const Nodes& low) { return (cast<std::int64_t>(names) << 32) + low; };
    const Marks are_uses = is_use(gather(roles, nodes));
    const Values keys = materialize(by_name(gather(name, nodes), 2 * starts(nodes) + as_nodes(are_uses)));
    const Values order = grade(keys);
    const Nodes sorted = gather(nodes, order);
    const Values sorted_keys = gather(keys, order);
    const Nodes names = as_nodes(sorted_keys >> 32);
    const Marks uses = (sorted_keys & 1) == 1;
    const Nodes reach =
        gather(cond(are_uses, nodes + 1, gather_or(forest.end, gather(forest.parent, nodes), 0)), order);
    const Nodes nearest = as_nodes(previous_smaller_equal(by_name(names, -reach)));
    return scatter_if(fill(roles.size(), -1), sorted, gather_or(sorted, nearest, -1),
                      uses & (gather_or(names, nearest, -1) == names));
  }

  Forest forest;
  Roles roles;
  Nodes name;
  Index count;
  Marks binds_locally;
};

} // namespace

Syntax checked_syntax(const Syntax& syntax, const std::string& operation, std::source_location at) {
  const Forest forest(syntax.depth, operation.c_str(), at);
  const Roles roles = forest.fitted(syntax.role, at);
  const Values value = forest.fitted(syntax.value, at);
  const auto first = [&](const Marks& is_wrong) {
    return fold(cond(is_wrong, forest.node, INT32_MAX), INT32_MAX, min);
  };
  const Node misfit = first(!is_well_formed(forest, roles));
  const Node misnamed = first(has_name(roles) & ((value < 0) | (value >= most_program_nodes)));
  Roles valid =
      check(roles.size() <= most_program_nodes, roles, {operation + ": {} nodes are more than 2^28", at}, roles.size());
  valid =
      check(misfit == INT32_MAX, valid,
            {operation + ": the children or the place of node {} do not suit its role, {}", at}, misfit, roles[misfit]);
  valid = check(misnamed == INT32_MAX, valid,
                {operation + ": node {} has the name {}, but names are from 0 to below 2^28", at}, misnamed,
                value[misnamed]);
  return {syntax.depth, valid, value};
}

Nodes binders(const Syntax& syntax, std::source_location at) {
  const Names names(checked_syntax(syntax, "binders", at));
  const Marks defines = (names.roles == role::binder) & !names.binds_locally;
  const Nodes first = scatter_if(fill(names.count, INT32_MAX), names.name, names.forest.node, defines, min);
  const Nodes global = gather_or(first, cond(is_use(names.roles), names.name, -1), INT32_MAX);
  const Nodes local = names.local_binders();
  return cond((local >= 0) | (global == INT32_MAX), local, global);
}

Program resolve(const Syntax& syntax, const Language& language, std::source_location at) {
  const detail::InPass pass("resolve");
  const Names names(checked_syntax(syntax, "resolve", at));
  const Roles& roles = names.roles;
  const Nodes binder = cond(names.binds_locally, names.forest.node, names.local_binders());
  const Nodes numbers = exclusive_scan(as_nodes(names.binds_locally), as_nodes(names.count), std::plus{});
  const Values value = cond(binder < 0, syntax.value, gather_or(numbers, binder, 0));

  const Marks is_global = binder < 0;
  const Marks is_taken =
      scatter_if(fill(names.count, false), names.name, true, is_global & is_any(roles, role::binder, role::assignment));
  const Marks is_operator = !is_taken && (operators_named(iota(names.count), language) >= 0);
  const Marks is_callee = (roles == role::variable) & (rotate(roles, 1) == role::call);
  const Marks goes = materialize(gather_or(is_operator, cond(is_callee & is_global, names.name, -1), false));
  const Marks operates = rotate(goes, -1);
  return keeping(
      {{syntax.depth, cond(operates, role::operation, roles), cond(operates, rotate(syntax.value, -1), value)},
       names.forest.node,
       concat(iota<std::int32_t>(names.count), compact(names.name, names.binds_locally))},
      !goes);
}

} // namespace espalier::tree
