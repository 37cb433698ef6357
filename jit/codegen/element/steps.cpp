#include "codegen/element/steps.hpp"

#include "ir/branches.hpp"
#include "ir/operators.hpp"
#include "ir/rewrite.hpp"

#include <set>
#include <unordered_set>

namespace espalier::detail::codegen {
namespace {

using ir::Code;
using ir::Id;
using ir::Ids;

/// Names the memory of an array: a result of some work, or a variable.
using Memory = std::pair<Id, std::size_t>;

struct Node {
  Ids needs = {};      ///< The steps that come before it, and the arrays that it reads.
  Ids overwrites = {}; ///< The arrays that it starts from. It copies those that it cannot take.
  Ids followers = {};
  std::size_t waiting_for = 0;
  Ids space = {}; ///< Passes with equal spaces may share their loops. It is empty for other work.
};

class StepOrder {
public:
  StepOrder(const ir::Program& program, const Ids& state, const std::function<bool(Id)>& is_available)
      : program_(program), state_(state), is_available_(is_available) {}

  std::vector<ElementStep> run(const Ids& roots) {
    gather(roots);
    std::vector<ElementStep> steps;
    while (!ready_.empty()) {
      steps.push_back(next_step());
      for (const Id id : steps.back().work) finish(id);
    }
    return steps;
  }

private:
  /// A check is left to the place where its value is used, so that it does not fail in a loop of no steps.
  [[nodiscard]] bool is_step(Id id) const {
    const Code code = program_[id].code;
    return is_work(code) || code == Code::result || (code == Code::load && !is_pure(program_, id));
  }

  [[nodiscard]] Memory memory_of(Id array) const {
    const auto result = program_[array].match<ir::Result>();
    return result ? Memory(result->source, result->number) : Memory(array, 0);
  }

  /// The outermost steps and arrays beneath `roots` that do not depend on `bound`.
  [[nodiscard]] Ids needs_of(const Ids& roots, const Ids& bound) const {
    Ids needs;
    std::unordered_set<Id> changing(bound.begin(), bound.end());
    ir::visit(program_, roots, [&](Id id) {
      if (std::ranges::any_of(program_.free_variables(id), [&](Id variable) { return changing.contains(variable); })) {
        for (const Id variable : bound_by(program_[id])) changing.insert(variable);
        return true;
      }
      const bool is_known = is_available_(id);
      if (program_[id].rank != ir::no_rank || (!is_known && is_step(id))) needs.push_back(id);
      return !is_known && !is_step(id);
    });
    return needs;
  }

  [[nodiscard]] Node node_for(Id id) const {
    const ir::Instruction& instruction = program_[id];
    Node node;
    if (const auto inner = instruction.match<ir::InnerLoop>()) {
      std::ranges::copy_if(inner->loop.init, std::back_inserter(node.overwrites),
                           [&](Id init) { return program_[init].rank != ir::no_rank; });
    } else if (const auto pass = instruction.match<ir::InnerPass>()) {
      node.overwrites = pass->extended ? Ids{*pass->extended} : arrays_of(pass->work);
      if (node.overwrites.empty() && !pass->indices.empty())
        node.space = ir::join(ir::join({pass->work.needed, static_cast<Id>(pass->outer_loops)}, pass->indices),
                              ir::join(pass->keeps, pass->positions));
    }
    Ids others = instruction.operands;
    for (const Id array : node.overwrites) others.erase(std::ranges::find(others, array));
    node.needs = ir::join(needs_of(others, bound_by(instruction)), node.overwrites);
    return node;
  }

  void gather(const Ids& roots) {
    Ids pending = needs_of(roots, {});
    count_uses(pending, 1);
    while (!pending.empty()) {
      const Id id = pending.back();
      pending.pop_back();
      if (nodes_.contains(id) || is_available_(id) || !is_step(id)) continue;
      const Node& node = nodes_[id] = node_for(id);
      count_uses(node.needs, 1);
      pending.insert(pending.end(), node.needs.begin(), node.needs.end());
    }
    for (auto& [id, node] : nodes_) {
      for (const Id need : node.needs) {
        if (!nodes_.contains(need)) continue;
        nodes_.at(need).followers.push_back(id);
        ++node.waiting_for;
      }
      if (node.waiting_for == 0) ready_.insert(id);
      if (node.waiting_for != 0 && !node.space.empty()) ++unready_[node.space];
    }
  }

  void count_uses(const Ids& needs, int change) {
    for (const Id need : needs) {
      if (program_[need].rank != ir::no_rank) uses_[memory_of(need)] += change;
    }
  }

  void finish(Id id) {
    ready_.erase(id);
    count_uses(nodes_.at(id).needs, -1);
    for (const Id follower : nodes_.at(id).followers) {
      Node& node = nodes_.at(follower);
      if (--node.waiting_for != 0) continue;
      ready_.insert(follower);
      if (!node.space.empty()) --unready_[node.space];
    }
  }

  [[nodiscard]] bool is_own(Id array) const {
    return nodes_.contains(memory_of(array).first) || std::ranges::count(state_, array) > 0;
  }
  [[nodiscard]] bool can_take(Id array) const { return is_own(array) && uses_.at(memory_of(array)) == 1; }

  /// Work waits while it would have to copy an array, and a pass while others over its space are not ready.
  [[nodiscard]] std::pair<bool, int> reasons_to_wait(Id id) const {
    const Node& node = nodes_.at(id);
    const auto siblings = unready_.find(node.space);
    return {std::ranges::any_of(node.overwrites, [&](Id array) { return is_own(array) && !can_take(array); }),
            node.space.empty()           ? -1
            : siblings == unready_.end() ? 0
                                         : siblings->second};
  }

  ElementStep next_step() {
    Id first = *ready_.begin();
    for (const Id id : ready_) {
      if (reasons_to_wait(id) < reasons_to_wait(first)) first = id;
      if (reasons_to_wait(first) == std::pair(false, -1)) break;
    }
    if (!nodes_.at(first).space.empty()) return passes_beside(first);
    ElementStep step{.work = {first}, .overwritten = {}};
    std::ranges::copy_if(nodes_.at(first).overwrites, std::back_inserter(step.overwritten),
                         [&](Id array) { return can_take(array); });
    return step;
  }

  /// A pass that rounds keeps its own use of lanes, so that its bits do not depend on its neighbors.
  [[nodiscard]] ElementStep passes_beside(Id first) const {
    std::vector<std::pair<Id, ir::InnerPass>> passes;
    for (const Id id : ready_) {
      if (nodes_.at(id).space == nodes_.at(first).space) passes.emplace_back(id, program_[id].as<ir::InnerPass>());
    }
    const auto rounds = [&](const auto& pass) { return rounds_totals(program_, pass.second.work); };
    const auto rounding = std::ranges::find_if(passes, rounds);
    ElementStep step{.work = {}, .overwritten = {}, .lanes = ir::LaneUse::whole_vectors};
    for (const auto& pass : passes) {
      const ir::LaneUse own = pass.second.lanes;
      if (rounding != passes.end() && (rounds(pass) ? own != rounding->second.lanes : own > rounding->second.lanes))
        continue;
      step.work.push_back(pass.first);
      step.lanes = std::max(step.lanes, own);
    }
    return step;
  }

  const ir::Program& program_;
  const Ids& state_;
  const std::function<bool(Id)>& is_available_;
  std::map<Id, Node> nodes_;
  std::set<Id> ready_;
  std::map<Memory, int> uses_; ///< By the steps that have not run, and by the roots.
  std::map<Ids, int> unready_; ///< The number of passes over each space that still wait for something.
};

} // namespace

std::vector<ElementStep> order_steps(const ir::Program& program, const Ids& roots, const Ids& state,
                                     const std::function<bool(Id)>& is_available) {
  return StepOrder(program, state, is_available).run(roots);
}

bool rounds_totals(const ir::Program& program, const ir::Operation& operation) {
  const ir::Combiner& combiner = operation.combiner();
  for (std::size_t field = 0; field < combiner.combined.size() && !combiner.extreme && !combiner.is_recurrence;
       ++field) {
    if (is_floating(program[operation.elements[field]].type) &&
        !is_one_of(simple_operator(program, operation, field), Op::min, Op::max))
      return true;
  }
  return false;
}

} // namespace espalier::detail::codegen
