// Makes a failing case as small as it can be while it fails in the same way, and writes it down.
#include "random/trial.hpp"

#include <algorithm>

namespace random_programs {
namespace {

/// The program in which `other` stands wherever `old` did.
Program with_replaced(Program program, Id old, Id other) {
  for (Node& node : program.nodes) std::ranges::replace(node.operands, old, other);
  if (program.result == old) program.result = other;
  return program;
}

/// The programs that have a variable or an earlier value in place of one production, the smallest first.
std::vector<Program> simpler_than(const Program& program) {
  const std::vector<Id> reached = reached_from(program, program.result);
  std::vector<Id> stand_ins = reached;
  for (Id id = 0; id < grammar().inputs.size(); ++id) stand_ins.push_back(id);
  for (const Id id : reached) {
    const std::vector<Id>& operands = program[id].operands;
    if (program[id].kind == Node::Kind::function)
      stand_ins.insert(stand_ins.end(), operands.begin(), operands.end() - 1);
  }
  std::ranges::sort(stand_ins);
  stand_ins.erase(std::ranges::unique(stand_ins).begin(), stand_ins.end());
  std::multimap<std::size_t, Program> simpler;
  for (const Id old : reached) {
    if (program[old].kind != Node::Kind::production) continue;
    for (const Id other : stand_ins) {
      const bool may_be_result = std::ranges::count(grammar().results, program[other].type) > 0;
      if (other >= old || (old == program.result ? !may_be_result : program[other].type != program[old].type)) continue;
      Program changed = with_replaced(program, old, other);
      if (is_well_scoped(changed)) simpler.emplace(reached_from(changed, changed.result).size(), std::move(changed));
    }
  }
  std::vector<Program> in_order;
  for (auto& [size, each] : simpler) in_order.push_back(std::move(each));
  return in_order;
}

/// The node with another production, whose operands are some of its own; or nothing, if it has none that fit.
std::optional<Node> with_production(const Node& node, const Production& other) {
  Node changed{.kind = node.kind, .type = node.type, .production = &other};
  const std::vector<Hole>& own = node.production->holes;
  for (const Hole& hole : other.holes) {
    const auto fits = [&](const Hole& each) {
      return each.type == hole.type && each.parameters == hole.parameters && hole.role != Role::number;
    };
    const auto found = std::ranges::find_if(own, fits);
    if (found == own.end()) return std::nullopt;
    changed.operands.push_back(node.operands[static_cast<std::size_t>(found - own.begin())]);
  }
  return changed;
}

/// The programs that have a common production with a far shorter text in place of one of theirs.
std::vector<Program> plainer_than(const Program& program) {
  std::vector<Program> plainer;
  for (const Id id : reached_from(program, program.result)) {
    if (program[id].kind != Node::Kind::production) continue;
    for (const Production& other : grammar().productions) {
      if (other.type != program[id].type || other.weight < 5 ||
          2 * other.text.size() > program[id].production->text.size())
        continue;
      if (const std::optional<Node> changed = with_production(program[id], other))
        plainer.emplace_back(program).nodes[id] = *changed;
    }
  }
  return plainer;
}

class Shrinker {
public:
  Shrinker(Case failing, Verdict found, const Judge& judge_of)
      : best(std::move(failing)), verdict(std::move(found)), judge_(judge_of) {}

  void shrink() {
    attempt([](Case& each) { each.layout = Layout::packed; });
    attempt([](Case& each) { each.setup = 1; });
    const std::vector<DataSet> sets = best.data;
    for (const DataSet& data : sets) {
      if (attempt([&](Case& each) { each.data = {data}; })) break;
    }
    shrink_program();
    for (std::size_t input = 0; input < best.data[0].size() && best.data.size() == 1; ++input) {
      const auto is_taken = [&](const DataSet& data) { return attempt([&](Case& each) { each.data = {data}; }); };
      while (std::ranges::any_of(smaller_than(best.data[0], input), is_taken)) {}
    }
  }

  Case best;
  Verdict verdict;

private:
  void shrink_program() {
    // Different changes often give the same program.
    std::vector<std::string> tried;
    const auto is_taken = [&](const Program& program) {
      const std::string text = print(program);
      if (std::ranges::count(tried, text) > 0) return false;
      tried.push_back(text);
      const auto is_affordable = [&](const DataSet& data) {
        return estimate(program, extents_of(data)).work <= 1e5 + (2 * estimate(best.program, extents_of(data)).work);
      };
      return std::ranges::all_of(best.data, is_affordable) && attempt([&](Case& each) { each.program = program; });
    };
    while (std::ranges::any_of(simpler_than(best.program), is_taken) ||
           std::ranges::any_of(plainer_than(best.program), is_taken)) {}
  }

  bool attempt(const std::function<void(Case&)>& change) {
    if (attempts_left_ <= 0) return false;
    Case changed = best;
    change(changed);
    Verdict found = judge_(changed);
    // A timeout counts as many attempts, because it has waited for the watchdog.
    attempts_left_ -= found.failure == "time" ? 60 : 1;
    if (found.failure != verdict.failure) return false;
    best = std::move(changed);
    verdict = std::move(found);
    return true;
  }

  const Judge& judge_;
  int attempts_left_ = 600;
};

} // namespace

std::string shrunk_report(Case failing, const Verdict& verdict, const Judge& judge_of) {
  Shrinker shrinker(std::move(failing), verdict, judge_of);
  shrinker.shrink();
  const Case& shrunk = shrinker.best;
  std::string text = "// Seed " + std::to_string(shrunk.seed) + " fails (" + verdict.failure +
                     "). It shrinks to this, in the types of tests/random/types.hpp.\n";
  text += "// Configuration: " + setups()[shrunk.setup].name + "\n";
  text += "const auto program = engine.compile([](Int n, Vec u, Vec v, Mat m, Rows r, Rows s, Dots p) {\n" +
          print(shrunk.program) + "});\n";
  for (const DataSet& data : shrunk.data) text += "program(" + print(data, shrunk.layout) + ");\n";
  return text + "// " + shrinker.verdict.details + "\n";
}

} // namespace random_programs
