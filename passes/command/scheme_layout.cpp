#include "scheme_layout.hpp"

#include <espalier/tree_roles.hpp>

namespace espalier::tree::command {
namespace {

std::set<std::int32_t> joined_forms(const Compiled& program, const Expanded& expanded) {
  std::vector<std::int32_t> definition(program.names.size(), -1);
  for (std::int32_t root = 0; root < program.size(); root = program.end[root]) {
    const std::int64_t name = program.value[root];
    if (program.is(root, role::binder) && program.names[name] == name && definition[name] < 0) definition[name] = root;
  }
  std::set<std::int32_t> joined;
  for (std::int32_t node = 0; node < program.size(); ++node) {
    const std::int32_t root =
        program.is(node, role::variable) || program.is(node, role::assignment) ? definition[program.value[node]] : -1;
    if (root > node && form_of(program, expanded, root) == form_of(program, expanded, node))
      joined.insert(form_of(program, expanded, node));
  }
  return joined;
}

std::set<std::int32_t> ordered_blocks(const Compiled& program) {
  std::set<std::int32_t> ordered;
  std::vector<std::int32_t> path;
  std::vector<std::int32_t> function; // The innermost function at each depth.
  std::vector<std::int32_t> block_of(program.names.size(), -1);
  for (std::int32_t node = 0; node < program.size(); ++node) {
    const auto depth = static_cast<std::size_t>(program.depth[node]);
    path.resize(depth);
    function.resize(depth);
    path.push_back(node);
    function.push_back(program.is(node, role::function) ? node : depth > 0 ? function.back() : -1);
    for (std::int32_t child = node + 1; program.is(node, role::recursive_block) && child < program.end[node];
         child = program.end[child]) {
      if (program.is(child, role::binder)) block_of[program.value[child]] = node;
    }
    const std::int32_t block = program.is(node, role::variable) ? block_of[program.value[node]] : -1;
    if (block > function.back() && program.is(path[program.depth[block] + 1], role::binder)) ordered.insert(block);
  }
  return ordered;
}

} // namespace

std::int32_t form_of(const Compiled& program, const Expanded& expanded, std::int32_t node) {
  return static_cast<std::int32_t>(std::ranges::upper_bound(expanded.form_starts, program.source[node]) -
                                   expanded.form_starts.begin());
}

Layout layout_of(const Compiled& program, const Expanded& expanded, std::launch policy) {
  auto others = std::async(policy, [&] {
    return std::tuple{Helpers(program, expanded), joined_forms(program, expanded), ordered_blocks(program)};
  });
  Spellings spellings = spell_variables(program, expanded.symbols);
  auto [helpers, joined, ordered] = others.get();
  helpers.define_all(spellings);
  return {std::move(spellings), std::move(helpers), std::move(joined), std::move(ordered)};
}

} // namespace espalier::tree::command
