// Checks that each node of a syntax tree suits its role.
#include "analysis.hpp"
#include "unchecked.hpp"

namespace espalier::tree {
namespace {

// Flattening makes a program up to four times as large, and a node's number must fit 32 bits.
constexpr std::int64_t most_program_nodes = std::int64_t{1} << 28;

/// The first node that lacks the children that its role asks for, or that is a binder in a place that allows none.
Node first_misfit(const Forest& forest, const Roles& roles, const Batch& batch) {
  Walk walk(batch);
  Attribute<std::uint8_t> role_of(walk, role::block);
  Attribute<std::int32_t> end_of(walk, 0);
  Local<std::int32_t> first = INT32_MAX;
  walk.run([&](const Node& node) {
    const Role own = at(roles, node);
    const Node end = at(forest.end, node);
    const auto after = [&](const Node& child) { return cond(child < end, gather_or(forest.end, child, 0), end + 1); };
    const Role above = role_of.parent();
    const Truth is_leaf = end == node + 1;
    Local<bool> fits = own <= role::recursive_block;
    when(
        own == role::binder,
        [&] {
          fits = cond(above == role::function, is_leaf,
                      is_block(above) & (end != end_of.parent()) & (after(node + 1) == end));
        },
        [&] {
          fits = fits & cond(is_atom(own), is_leaf, (own != role::call) | !is_leaf);
          when(own == role::assignment, [&] { fits = after(node + 1) == end; });
          when(own == role::condition, [&] { fits = after(after(after(node + 1))) == end; });
          when(is_any(above, role::function, role::parallel_block) & (end < end_of.parent()),
               [&] { fits = fits & (gather_or(roles, end, role::other) != role::binder); });
        });
    first = min(first, cond(fits, INT32_MAX, node));
    role_of.set(own);
    end_of.set(end);
  });
  return first.now();
}

} // namespace

Syntax checked_syntax(const Syntax& syntax, const Forest& forest, const std::string& operation,
                      std::source_location at) {
  const Roles roles = forest.fitted(syntax.role, at);
  const Values value = forest.fitted(syntax.value, at);
  const Node misfit =
      fold(Batches(forest).map([&](const Batch& batch) { return first_misfit(forest, roles, batch); }), INT32_MAX, min);
  const Marks is_misnamed = has_name(roles) & ((value < 0) | (value >= most_program_nodes));
  const Node misnamed = fold(cond(is_misnamed, forest.node, INT32_MAX), INT32_MAX, min);
  Roles valid =
      check(roles.size() <= most_program_nodes, roles, {operation + ": {} nodes are more than 2^28", at}, roles.size());
  valid =
      check(misfit == INT32_MAX, valid,
            {operation + ": the children or the place of node {} do not suit its role, {}", at}, misfit, roles[misfit]);
  valid = check(misnamed == INT32_MAX, valid,
                {operation + ": node {} has the name {}, but names are from 0 to below 2^28", at}, misnamed,
                value[misnamed]);
  return {forest.depth, valid, value};
}

} // namespace espalier::tree
