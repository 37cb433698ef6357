#include "machine.hpp"

#include "replacement.hpp"

#include <algorithm>

namespace espalier::tree {
namespace {

constexpr std::int64_t first_free_cells = 256;

/// Whether it is certain that no rule matches what a right side builds.
bool is_final(const RuleFacts& facts, const std::vector<RuleFacts>& rules) {
  const Pattern& built = facts.rule->to;
  const auto may_match = [&](const RuleFacts& other) { return root_label(other).value_or(built.label) == built.label; };
  // A name may stand for the very node that was matched, but any other subtree has been rewritten already.
  if (built.form == Pattern::Form::subtree) return built.name != facts.rule->from.name;
  return built.form == Pattern::Form::term && !needs_cells(facts) && std::ranges::none_of(rules, may_match);
}

/// Puts `no_cell` before a column, and free cells after it.
template <class T> Vector<T> as_cells(const Vector<T>& column, std::type_identity_t<T> padding) {
  return materialize(gather_or(column, iota(column.size() + first_free_cells) - 1, padding));
}

Cells upper_cells(const RewrittenBlocks& blocks, const Forest& upper) {
  const Finished& nodes = blocks.nodes;
  const Nodes finished_first = map(blocks.upper, [&](const Node& position) { return nodes.first(position); });
  return {
      as_cells(gather(nodes.labels, blocks.upper), no_label),
      as_cells(gather(nodes.values, blocks.upper), 0),
      as_cells(gather(nodes.sources, blocks.upper), 0),
      as_cells(cond(blocks.is_unfinished, cond(upper.end > upper.node + 1, upper.node + 2, no_cell), finished_first),
               no_cell),
      as_cells(cond(upper.depth > 0, upper.next_sibling + 1, no_cell), no_cell),
      as_cells(
          cond(blocks.is_unfinished, 0, map(blocks.upper, [&](const Node& position) { return nodes.size(position); })),
          0),
      nodes};
}

/// The cell of each upper node, except that a finished tree needs no visit.
Nodes to_visit(const RewrittenBlocks& blocks, const Forest& upper) {
  return cond(blocks.is_unfinished | (upper.depth > 0), upper.node + 1, no_cell);
}

} // namespace

Machine::Machine(const RewrittenBlocks& blocks, const std::vector<RuleFacts>& rules, const Node& most_nodes)
    : upper(Forest::unchecked(materialize(gather(blocks.nodes.depths, blocks.upper)))),
      cells(upper_cells(blocks, upper)), last_growing_rule(blocks.grower), rules_(rules),
      next_to_visit_(as_cells(exclusive_scan(to_visit(blocks, upper), no_cell, max), no_cell)),
      free_(cast<std::int32_t>(upper.depth.size()) + 1) {
  cell = fold(to_visit(blocks, upper), no_cell, max);
  const Node first_free = free_.now();
  Local<bool> goes_on = true;
  const auto run_until_full = [&] {
    is_full_ = false;
    repeat_while([&] { return (cell != no_cell) & (work_ <= most_nodes) & !(is_full_ | is_too_large); },
                 [&] { step(most_nodes); });
    const Node added = cells.labels.size() - first_free;
    goes_on = is_full_ & (added <= most_nodes);
    const Index more = min(cells.labels.size(), most_nodes + 1 - added);
    cells.grow_if(goes_on, more);
    next_to_visit_.grow_if(goes_on, more);
  };
  repeat_while([&] { return goes_on.now(); }, run_until_full);
}

void Machine::step(const Node& most_nodes) {
  const Node visited = cell.now();
  Local<bool> is_settled = true;
  // Until a cell is settled its total is 0, except that the root of a finished subtree has its size there.
  Local<std::int32_t> size = cells.totals.inside(visited);
  when(size == 0, [&] {
    with_first_match(cells, rules_, visited,
                     [&](std::int32_t number, const Bindings& bindings) { is_settled = apply(number, bindings); });
    size = cells.size(visited);
  });
  const Node total = size + cells.total(cells.next(visited));
  cells.totals.set_inside(visited, cond(is_settled, total, 0));
  is_too_large = is_settled & (total > most_nodes);
  cell = cond(is_settled, next_to_visit_.inside(visited), cell.now());
}

Truth Machine::apply(std::int32_t number, const Bindings& bindings) {
  const RuleFacts& facts = rules_[static_cast<std::size_t>(number)];
  Replacement replacement(cells, next_to_visit_, facts, bindings);
  last_rule = number;
  const auto replace = [&] {
    replacement.build(cell.now(), free_.now());
    cell = cond(replacement.size() > 0, free_.now(), cell.now());
    free_ = free_ + replacement.size();
    work_ = work_ + replacement.size() + 1;
    if (facts.copies) last_copying_rule = number;
    if (facts.may_grow) last_growing_rule = number;
  };
  if (needs_cells(facts)) is_full_ = replacement.size() > cells.labels.size() - free_;
  needs_cells(facts) ? when(!is_full_, replace) : replace();
  return is_final(facts, rules_) ? !is_full_ : Truth(false);
}

} // namespace espalier::tree
