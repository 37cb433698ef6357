// Each step branches on the cell's label, and runs a test without loops or branches for each rule that may match that
// label. If the exact test of the chosen rule fails, the next step tries the same cell again, with only the later
// rules.
#include "machine.hpp"

#include "replacement.hpp"

#include <ranges>

namespace espalier::tree {
namespace {

/// It is empty for a rule that may match any node.
std::optional<std::int32_t> root_label(const RuleFacts& facts) {
  const Pattern& root = facts.rule->from;
  return root.form == Pattern::Form::term ? std::optional(root.label) : std::nullopt;
}

/// Whether it is certain that no rule matches what a right side builds.
bool is_final(const RuleFacts& facts, const std::vector<RuleFacts>& rules) {
  const Pattern& built = facts.rule->to;
  const auto may_match = [&](const RuleFacts& other) { return root_label(other).value_or(built.label) == built.label; };
  // A name may stand for the very node that was matched, but any other subtree has been rewritten already.
  if (built.form == Pattern::Form::subtree) return built.name != facts.rule->from.name;
  return built.form == Pattern::Form::term && !needs_cells(facts) && std::ranges::none_of(rules, may_match);
}

class Step {
public:
  Step(Machine& machine, const std::vector<RuleFacts>& rules, Node& first_rule)
      : machine_(machine), cells_(machine.cells), rules_(rules), first_rule_(first_rule), visited_(machine.cell) {}

  void run(const Node& most_nodes) {
    const Node chosen = choose_rule();
    is_settled_ = chosen < 0;
    first_rule_ = chosen + 1;
    when(chosen >= 0, state(), [&] {
      for (std::int32_t number = 0; number < std::ssize(rules_); ++number)
        when(chosen == number, state(), [&] { try_rule(number); });
    });
    const Node total = cells_.total(cells_.first(visited_)) + cells_.total(cells_.next(visited_)) + 1;
    const Node following = cells_.then(visited_);
    Cells::write(cells_.totals, visited_, total);
    Cells::write(cells_.thens, visited_, cond(is_settled_, no_cell, following));
    machine_.is_too_large = total > most_nodes;
    machine_.cell = cond(is_settled_, following, machine_.cell);
  }

private:
  State state() { return machine_.state() + State{first_rule_, is_settled_}; }

  /// The first rule that passes `may_match`, or -1.
  Node choose_rule() {
    std::set<std::optional<std::int32_t>> labels;
    for (const RuleFacts& facts : rules_) labels.insert(root_label(facts));
    Node chosen = -1;
    Truth is_other = true;
    for (const std::optional<std::int32_t> label : labels | std::views::reverse) {
      const Truth has_label = label ? cells_.label(visited_) == *label : is_other;
      is_other = is_other & !has_label;
      // The tests read this copy of the cell, so that they are not hoisted out of the branch.
      Node cell = cond(has_label, visited_, no_cell);
      repeat_while(
          {cell, chosen}, [&] { return cell != no_cell; },
          [&] { chosen = first_rule_for(std::exchange(cell, no_cell), label); });
    }
    return chosen;
  }

  Node first_rule_for(const Node& cell, std::optional<std::int32_t> label) {
    Node chosen = -1;
    Truth is_open = true;
    for (std::int32_t number = 0; number < std::ssize(rules_); ++number) {
      const RuleFacts& facts = rules_[static_cast<std::size_t>(number)];
      if (root_label(facts) && root_label(facts) != label) continue;
      const Truth passes = Matcher(cells_, facts).may_match(cell, is_open & (first_rule_ <= number));
      chosen = cond(passes, number, chosen);
      is_open = is_open & !passes;
    }
    return chosen;
  }

  void try_rule(std::int32_t number) {
    const RuleFacts& facts = rules_[static_cast<std::size_t>(number)];
    Matcher matcher(cells_, facts);
    const Truth matches = matcher.matches(visited_);
    const auto apply = [&] {
      Replacement replacement(cells_, facts, matcher.bindings());
      first_rule_ = 0;
      machine_.last_rule = number;
      if (!needs_cells(facts)) return replace(replacement, number);
      machine_.is_full = replacement.size() > cells_.end() - machine_.free;
      when(!machine_.is_full, state(), [&] { replace(replacement, number); });
    };
    facts.is_direct() ? apply() : when(matches, state(), apply);
  }

  void replace(Replacement& replacement, std::int32_t number) {
    const RuleFacts& facts = rules_[static_cast<std::size_t>(number)];
    replacement.build(visited_, machine_.free);
    is_settled_ = is_final(facts, rules_);
    machine_.cell = cond(replacement.size() > 0, machine_.free, visited_);
    machine_.free = machine_.free + replacement.size();
    machine_.work = machine_.work + replacement.size() + 1;
    if (facts.copies) machine_.last_copying_rule = number;
  }

  Machine& machine_;
  Cells& cells_;
  const std::vector<RuleFacts>& rules_;
  Node& first_rule_;
  Node visited_;
  Truth is_settled_; ///< No rule matches the cell any more.
};

} // namespace

State Machine::state() {
  return cells.state() + State{cell, free, done, work, is_full, is_too_large, last_rule, last_copying_rule};
}

void Machine::run(const std::vector<RuleFacts>& rules, const Node& most_work, const Node& most_nodes,
                  const std::optional<Nodes>& agenda) {
  const auto follow_agenda = [&] {
    if (!agenda) return;
    const Truth is_idle = cell == no_cell;
    cell = cond(is_idle, gather_or(*agenda, done, no_cell), cell);
    done = done + cast<std::int32_t>(is_idle);
  };
  const auto goes_on = [&] { return (cell != no_cell) & (work <= most_work) & !(is_full | is_too_large); };
  Node first_rule = 0;
  is_full = false;
  follow_agenda();
  repeat_while(state() + State{first_rule}, goes_on, [&] {
    Step(*this, rules, first_rule).run(most_nodes);
    follow_agenda();
  });
}

} // namespace espalier::tree
