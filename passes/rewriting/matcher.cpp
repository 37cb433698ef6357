// The code is made in continuation-passing style. Siblings that other children follow become a loop over the places
// where they may end, and its body tests all the rest of the rule, the guard included. That is backtracking.
#include "matcher.hpp"

#include <set>

namespace espalier::tree {
namespace {

/// What a name stands for: a cell, or the siblings from `cell` up to but not including `stop`.
struct Binding {
  Local<std::int32_t> cell = no_cell, stop = no_cell;
  bool is_siblings = false;
};

class Matcher {
public:
  Matcher(Cells& cells, const RuleFacts& facts) : cells_(cells), facts_(facts) {
    for_each_part(facts.rule->from, [&](const Pattern& part) {
      if (!part.name.empty()) bindings_[part.name].is_siblings = part.form == Pattern::Form::siblings;
    });
  }

  void try_rule(const Node& cell, std::int32_t number, Chosen& chosen) {
    const Truth matches = match(facts_.rule->from, cell, true, [&](const Truth& all) { return passes_guard(all); });
    chosen.rule = cond(matches, number, -1);
    std::int32_t part_number = 0;
    for_each_part(facts_.rule->to, [&](const Pattern& part) {
      if (part.computed) {
        chosen.operands.set_inside(part_number, cond(matches, part.computed(shown()), 0));
      } else if (part.form != Pattern::Form::term) {
        const Binding& binding = bindings_.at(part.name);
        chosen.operands.set_inside(part_number, Chosen::cells_operand(binding.cell, binding.stop));
      }
      ++part_number;
    });
  }

private:
  /// Tests the rest of the rule, given whether all so far has matched.
  using Rest = std::function<Truth(const Truth&)>;

  /// Shows the bindings to a guard or a computation.
  [[nodiscard]] Match shown() const {
    return [this](const std::string& name) {
      const auto found = bindings_.find(name);
      if (found == bindings_.end() || found->second.is_siblings)
        throw Error("rewrite: the rule " + facts_.name + " has no subtree with the name " + name);
      const Node& cell = found->second.cell;
      return Matched{.label = cells_.label(cell), .value = cells_.value(cell), .size = cells_.size(cell)};
    };
  }

  [[nodiscard]] Truth passes_guard(const Truth& so_far) const {
    return facts_.rule->guard ? so_far && facts_.rule->guard(shown()) : so_far;
  }

  Truth match(const Pattern& pattern, const Node& cell, const Truth& so_far, const Rest& rest) {
    const bool is_repeated = !pattern.name.empty() && !bound_.insert(pattern.name).second;
    if (is_repeated) return rest(are_equal(bindings_.at(pattern.name).cell.now(), cell, so_far));
    if (!pattern.name.empty()) bindings_.at(pattern.name).cell = cell;
    if (pattern.form == Pattern::Form::subtree) return rest(so_far & (cell != no_cell));
    Truth fits = so_far & (pattern.form == Pattern::Form::term ? cells_.label(cell) == pattern.label : cell != no_cell);
    if (pattern.value) fits = fits & (cells_.value(cell) == *pattern.value);
    return match(pattern.children, cells_.first(cell), fits, rest);
  }

  Truth match(std::span<const Pattern> list, const Node& cell, const Truth& so_far, const Rest& rest) {
    if (list.empty()) return rest(so_far & (cell == no_cell));
    if (list[0].form != Pattern::Form::siblings) {
      return match(list[0], cell, so_far,
                   [&](const Truth& fits) { return match(list.subspan(1), cells_.next(cell), fits, rest); });
    }
    bindings_.at(list[0].name).cell = cell;
    return list.size() > 1 ? search(list, cell, so_far, rest) : rest(so_far);
  }

  Truth search(std::span<const Pattern> list, const Node& cell, const Truth& so_far, const Rest& rest) {
    Local<std::int32_t> place = cell;
    Local<bool> is_found = false;
    Local<bool> goes_on = so_far;
    repeat_while([&] { return goes_on.now(); },
                 [&, bound_before = bound_] {
                   bound_ = bound_before;
                   bindings_.at(list[0].name).stop = place.now();
                   is_found = match(list.subspan(1), place.now(), true, rest);
                   goes_on = (!is_found) & (place != no_cell);
                   place = cells_.next(place);
                 });
    return is_found.now();
  }

  Truth are_equal(const Node& a, const Node& b, const Truth& so_far) {
    const Truth are_alike = so_far & (cells_.label(a) == cells_.label(b)) & (cells_.value(a) == cells_.value(b)) &
                            (cells_.size(a) == cells_.size(b));
    return cells_.are_equal_lists(cells_.first(a), cells_.first(b), are_alike);
  }

  Cells& cells_;
  const RuleFacts& facts_;
  std::map<std::string, Binding> bindings_;
  std::set<std::string> bound_;
};

} // namespace

void choose_rule(Cells& cells, const std::vector<RuleFacts>& rules, const Node& cell, Chosen& chosen) {
  const Node own = cells.label(cell);
  chosen.rule = -1;
  for (std::int32_t number = 0; const RuleFacts& facts : rules) {
    const Pattern& root = facts.rule->from;
    const Truth is_open = chosen.rule < 0;
    when(root.form == Pattern::Form::term ? is_open & (own == root.label) : is_open,
         [&] { Matcher(cells, facts).try_rule(cell, number, chosen); });
    ++number;
  }
}

} // namespace espalier::tree
