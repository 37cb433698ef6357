// The code is made in continuation-passing style. Siblings that other children follow become a loop over the places
// where they may end, and its body tests all the rest of the rule, the guard included. That is backtracking.
#include "matcher.hpp"

#include <set>

namespace espalier::tree {
namespace {

class Matcher {
public:
  Matcher(Cells& cells, const RuleFacts& facts) : cells_(cells), facts_(facts) {
    for_each_part(facts.rule->from, [&](const Pattern& part) {
      if (!part.name.empty()) bindings_[part.name].is_siblings = part.form == Pattern::Form::siblings;
    });
  }

  Truth matches(const Node& cell) {
    return match(facts_.rule->from, cell, true, [&](const Truth& all) { return passes_guard(all); });
  }

  [[nodiscard]] const Bindings& bindings() const { return bindings_; }

private:
  /// Tests the rest of the rule, given whether all so far has matched.
  using Rest = std::function<Truth(const Truth&)>;

  [[nodiscard]] Truth passes_guard(const Truth& so_far) const {
    return facts_.rule->guard ? so_far && facts_.rule->guard(match_of(cells_, facts_, bindings_)) : so_far;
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
  Bindings bindings_;
  std::set<std::string> bound_;
};

} // namespace

std::optional<std::int32_t> root_label(const RuleFacts& facts) {
  const Pattern& root = facts.rule->from;
  return root.form == Pattern::Form::term ? std::optional(root.label) : std::nullopt;
}

Match match_of(const Cells& cells, const RuleFacts& facts, const Bindings& bindings) {
  return [&](const std::string& name) {
    const auto found = bindings.find(name);
    if (found == bindings.end() || found->second.is_siblings)
      throw Error("rewrite: the rule " + facts.name + " has no subtree with the name " + name);
    const Node& cell = found->second.cell;
    return Matched{.label = cells.label(cell), .value = cells.value(cell), .size = cells.size(cell)};
  };
}

Cell root_of(const Pattern& pattern, const Cells& cells, const RuleFacts& facts, const Bindings& bindings,
             const Node& matched) {
  if (pattern.form == Pattern::Form::any_term) return cells.at(bindings.at(pattern.name).cell);
  return {.label = pattern.label,
          .value = pattern.computed ? pattern.computed(match_of(cells, facts, bindings))
                                    : Exp<std::int64_t>(pattern.value.value_or(0)),
          .source = cells.source(matched),
          .first = no_cell};
}

void with_first_match(Cells& cells, const std::vector<RuleFacts>& rules, const Node& cell,
                      const std::function<void(std::int32_t, const Bindings&)>& apply) {
  const Node own = cells.label(cell);
  Local<bool> is_open = true;
  for (std::int32_t number = 0; const RuleFacts& facts : rules) {
    const std::optional<std::int32_t> label = root_label(facts);
    when(label ? is_open & (own == *label) : is_open.now(), [&] {
      Matcher matcher(cells, facts);
      when(matcher.matches(cell), [&] {
        is_open = false;
        apply(number, matcher.bindings());
      });
    });
    ++number;
  }
}

} // namespace espalier::tree
