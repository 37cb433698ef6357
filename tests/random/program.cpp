// Traversals of a program: finding what it reaches, measuring it, and building it.
#include "random/program.hpp"

#include <algorithm>

#include <span>

namespace random_programs {
namespace {

/// The values of the nodes that a function, or one around it, has built. A node that is used twice is built once.
using Built = std::map<Id, std::any>;

const std::any& build_node(const Program& program, Id id, Built& built) {
  if (const auto known = built.find(id); known != built.end()) return known->second;
  const Node& node = program[id];
  if (node.kind == Node::Kind::number) return built[id] = node.number;
  Values operands;
  for (const Id operand : node.operands) {
    const Node& function = program[operand];
    if (function.kind != Node::Kind::function) {
      operands.push_back(build_node(program, operand, built));
      continue;
    }
    operands.emplace_back(Function([&](const Values& arguments) -> std::any {
      Built inner = built;
      for (std::size_t k = 0; k < arguments.size(); ++k) inner[function.operands[k]] = arguments[k];
      return build_node(program, function.operands.back(), inner);
    }));
  }
  return built[id] = node.production->build(operands);
}

int depth_below(const Program& program, Id id, std::set<Id>& seen) {
  const Node& node = program[id];
  if (node.kind == Node::Kind::function) return depth_below(program, node.operands.back(), seen);
  // A second use of a value is a variable.
  if (node.kind != Node::Kind::production || !seen.insert(id).second) return 0;
  int depth = 0;
  for (std::size_t k = 0; k < node.operands.size(); ++k)
    depth =
        std::max(depth, depth_below(program, node.operands[k], seen) + (node.production->holes[k].is_deeper() ? 1 : 0));
  return depth;
}

bool ignores_parameters(const Program& program, const Node& function) {
  const std::vector<Id> used = reached_from(program, function.operands.back());
  return std::ranges::find_first_of(used, std::span(function.operands).first(function.operands.size() - 1)) ==
         used.end();
}

/// The operands whose values a node's own value depends on.
std::vector<Id> live_operands(const Program& program, const Node& node) {
  if (node.kind == Node::Kind::function) return {node.operands.back()};
  if (node.kind != Node::Kind::production || !node.production->traits.reads_values) return {};
  const std::vector<Hole>& holes = node.production->holes;
  for (std::size_t k = 1; k < holes.size(); ++k) {
    const bool is_choice_of_one = holes[k].role == Role::side && node.operands[k] == node.operands[k - 1];
    if (is_choice_of_one || (holes[k].is_function() && ignores_parameters(program, program[node.operands[k]])))
      return {node.operands.begin() + static_cast<std::ptrdiff_t>(k), node.operands.end()};
  }
  return node.operands;
}

int count_among(const Program& program, const auto& ids) {
  return static_cast<int>(std::ranges::count_if(
      ids, [&](Id id) { return program[id].production != nullptr && program[id].production->is_operation(); }));
}

} // namespace

std::vector<Id> reached_from(const Program& program, Id root) {
  std::vector<char> is_reached(root + 1);
  is_reached[root] = 1;
  std::vector<Id> reached;
  for (Id id = root + 1; id-- > 0;) {
    if (is_reached[id] == 0) continue;
    reached.push_back(id);
    if (program[id].kind == Node::Kind::function) {
      is_reached[program[id].operands.back()] = 1;
    } else {
      for (const Id operand : program[id].operands) is_reached[operand] = 1;
    }
  }
  std::ranges::reverse(reached);
  return reached;
}

int count_operations(const Program& program) { return count_among(program, reached_from(program, program.result)); }

int count_live_operations(const Program& program) {
  std::set<Id> live{program.result};
  for (Id id = program.result + 1; id-- > 0;) {
    if (!live.contains(id)) continue;
    for (const Id operand : live_operands(program, program[id])) live.insert(operand);
  }
  return count_among(program, live);
}

int depth_of(const Program& program) {
  std::set<Id> seen;
  return depth_below(program, program.result, seen);
}

std::map<Id, std::set<Id>> free_parameters(const Program& program) {
  std::map<Id, std::set<Id>> unbound;
  for (const Id id : reached_from(program, program.result)) {
    const Node& node = program[id];
    std::set<Id>& own = unbound[id];
    if (node.kind == Node::Kind::function) {
      own = unbound[node.operands.back()];
      for (std::size_t k = 0; k + 1 < node.operands.size(); ++k) own.erase(node.operands[k]);
      continue;
    }
    if (node.kind == Node::Kind::variable && id >= grammar().inputs.size()) own.insert(id);
    for (const Id operand : node.operands) own.insert(unbound[operand].begin(), unbound[operand].end());
  }
  return unbound;
}

bool is_well_scoped(const Program& program) { return free_parameters(program)[program.result].empty(); }

std::any build(const Program& program, const Values& inputs) {
  Built built;
  for (Id id = 0; id < inputs.size(); ++id) built[id] = inputs[id];
  return build_node(program, program.result, built);
}

} // namespace random_programs
