// The code is made in continuation-passing style. Siblings that other children follow become a loop over the places
// where they may end, and its body tests all the rest of the rule, the guard included. That is backtracking.
#include "matcher.hpp"

namespace espalier::tree {

Match match_of(const Cells& cells, const RuleFacts& facts, const Bindings& bindings) {
  return [&](const std::string& name) {
    const auto found = bindings.find(name);
    if (found == bindings.end() || found->second.is_siblings)
      throw Error("rewrite: the rule " + facts.name + " has no subtree with the name " + name);
    const Node& cell = found->second.cell;
    return Matched{.label = cells.label(cell), .value = cells.value(cell), .size = cells.total(cells.first(cell)) + 1};
  };
}

Matcher::Matcher(Cells& cells, const RuleFacts& facts) : cells_(cells), facts_(facts) {
  for_each_part(facts.rule->from, [&](const Pattern& part) {
    if (!part.name.empty()) bindings_[part.name].is_siblings = part.form == Pattern::Form::siblings;
  });
}

Truth Matcher::may_match(const Node& cell, const Truth& is_wanted) {
  return match(facts_.rule->from, cell, is_wanted,
               [&](const Truth& all) { return facts_.is_direct() ? passes_guard(all) : all; });
}

Truth Matcher::matches(const Node& cell) {
  may_loop_ = true;
  return match(facts_.rule->from, cell, true,
               [&](const Truth& all) { return facts_.is_direct() ? Truth(true) : passes_guard(all); });
}

Truth Matcher::passes_guard(const Truth& so_far) const {
  return facts_.rule->guard ? so_far && facts_.rule->guard(match_of(cells_, facts_, bindings_)) : so_far;
}

Truth Matcher::match(const Pattern& pattern, const Node& cell, const Truth& so_far, const Rest& rest) {
  const bool is_repeated = !pattern.name.empty() && !bound_.insert(pattern.name).second;
  if (is_repeated) return rest(are_equal(bindings_.at(pattern.name).cell, cell, so_far));
  if (!pattern.name.empty()) bindings_.at(pattern.name).cell = cell;
  if (pattern.form == Pattern::Form::subtree) return rest(so_far & (cell != no_cell));
  Truth fits = so_far & (pattern.form == Pattern::Form::term ? cells_.label(cell) == pattern.label : cell != no_cell);
  if (pattern.value) fits = fits & (cells_.value(cell) == *pattern.value);
  return match(pattern.children, cells_.first(cell), fits, rest);
}

Truth Matcher::match(std::span<const Pattern> list, const Node& cell, const Truth& so_far, const Rest& rest) {
  if (list.empty()) return rest(so_far & (cell == no_cell));
  if (list[0].form != Pattern::Form::siblings) {
    return match(list[0], cell, so_far,
                 [&](const Truth& fits) { return match(list.subspan(1), cells_.next(cell), fits, rest); });
  }
  bindings_.at(list[0].name).cell = cell;
  return list.size() > 1 && may_loop_ ? search(list, cell, so_far, rest) : rest(so_far);
}

Truth Matcher::search(std::span<const Pattern> list, const Node& cell, const Truth& so_far, const Rest& rest) {
  Node place = cell;
  Truth is_found = false;
  Truth goes_on = so_far;
  State state{place, is_found, goes_on};
  if (facts_.compares) state.emplace_back(cells_.thens);
  for (auto& [name, binding] : bindings_) state = state + State{binding.cell, binding.stop};
  repeat_while(
      state, [&] { return goes_on; },
      [&] {
        bindings_.at(list[0].name).stop = place;
        is_found = match(list.subspan(1), place, true, rest);
        goes_on = (!is_found) & (place != no_cell);
        place = cells_.next(place);
      });
  return is_found;
}

Truth Matcher::are_equal(const Node& a, const Node& b, const Truth& so_far) {
  const Truth are_alike = so_far & (cells_.label(a) == cells_.label(b)) & (cells_.value(a) == cells_.value(b)) &
                          (cells_.total(cells_.first(a)) == cells_.total(cells_.first(b)));
  return may_loop_ ? are_equal_lists(cells_.first(a), cells_.first(b), are_alike) : are_alike;
}

// The two lists have equal totals. Each step compares their first cells, goes on with the smaller of the children and
// the later siblings, and puts the larger on the stack. So the work is at least halved with each entry of the stack,
// which never holds more than 31 pairs.
Truth Matcher::are_equal_lists(Node a, Node b, const Truth& so_far) {
  const Node bottom = cells_.end();
  Node top = bottom;
  Truth is_equal = so_far;
  const auto step = [&] {
    const Node below = cells_.total(cells_.first(a));
    is_equal = (cells_.label(a) == cells_.label(b)) & (cells_.value(a) == cells_.value(b)) &
               (below == cells_.total(cells_.first(b)));
    const Truth descends = below < cells_.total(cells_.next(a));
    const auto smaller = [&](const Node& cell) { return cond(descends, cells_.first(cell), cells_.next(cell)); };
    const auto larger = [&](const Node& cell) { return cond(descends, cells_.next(cell), cells_.first(cell)); };
    Cells::write(cells_.thens, top, larger(a));
    Cells::write(cells_.thens, top + 1, larger(b));
    top = cond(larger(a) != larger(b), top + 2, top);
    const Truth pops = (smaller(a) == smaller(b)) & (top > bottom);
    top = cond(pops, top - 2, top);
    std::tie(a, b) = std::tuple{cond(pops, cells_.then(top), smaller(a)), cond(pops, cells_.then(top + 1), smaller(b))};
  };
  repeat_while({a, b, top, is_equal, cells_.thens}, [&] { return is_equal & (a != b); }, step);
  return is_equal;
}

} // namespace espalier::tree
