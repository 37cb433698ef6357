#include "machine.hpp"

#include <algorithm>

namespace espalier::tree {
namespace {

constexpr std::int64_t first_free_cells = 256;

Vector<bool> of_each(const std::vector<RuleFacts>& rules, bool RuleFacts::* fact) {
  std::vector<bool> facts;
  std::ranges::transform(rules, std::back_inserter(facts), fact);
  return use(facts);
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

Machine::Machine(const RewrittenBlocks& blocks, const std::vector<RuleFacts>& rules, const RightSides& sides,
                 const Node& most_nodes)
    : upper(Forest::unchecked(materialize(gather(blocks.nodes.depths, blocks.upper)))),
      cells(upper_cells(blocks, upper)), rules_(rules), chosen_(rules),
      next_to_visit_(as_cells(exclusive_scan(to_visit(blocks, upper), no_cell, max), no_cell)),
      free_(cast<std::int32_t>(upper.depth.size()) + 1), replacer_(cells, next_to_visit_, sides, chosen_),
      applied_(cells.labels.size(), {}), copies_(of_each(rules, &RuleFacts::copies)),
      may_grow_(of_each(rules, &RuleFacts::may_grow)), last_growing_rule_(blocks.grower) {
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
    applied_.grow_if(goes_on, more);
  };
  repeat_while([&] { return goes_on.now(); }, run_until_full);
}

void Machine::step(const Node& most_nodes) {
  const Node visited = cell.now();
  // A cell is settled once no rule matches it. Until then its total is 0, except that the root of a finished subtree
  // has its size there.
  Local<std::int32_t> size = cells.totals.inside(visited);
  chosen_.rule = -1;
  when(size == 0, [&] {
    choose_rule(cells, rules_, visited, chosen_);
    size = cells.size(visited);
  });
  when(
      chosen_.rule >= 0, [&] { apply(); },
      [&] {
        const Node total = size + cells.total(cells.next(visited));
        cells.totals.set_inside(visited, total);
        applied_.set_inside(visited, {});
        is_too_large = total > most_nodes;
        cell = next_to_visit_.inside(visited);
      });
}

void Machine::apply() {
  const Node size = replacer_.size();
  is_full_ = size > cells.labels.size() - free_;
  applied_.set_inside(cell, std::tuple{chosen_.rule.now(), get<1>(applied_.inside(cell)) + 1});
  when(!is_full_, [&] {
    replacer_.build(cell.now(), free_.now(), size);
    cell = cond(size > 0, free_.now(), cell.now());
    free_ = free_ + size;
    work_ = work_ + size + 1;
    last_copying_rule_ = cond(at(copies_, chosen_.rule), chosen_.rule.now(), last_copying_rule_.now());
    last_growing_rule_ = cond(at(may_grow_, chosen_.rule), chosen_.rule.now(), last_growing_rule_.now());
  });
}

Nodes Machine::open_uses() const {
  const auto [rule, times] = unzip(applied_.contents());
  return scatter_if(fill(std::ssize(rules_) + 1, 0), rule, times, times > 0, std::plus{});
}

Node Machine::restless_rule() const { return cast<std::int32_t>(argmax(open_uses())); }

// A rule that feeds itself is the cause. Otherwise a copying rule is, if the machine has applied one, because only the
// machine copies large subtrees.
Node Machine::growing_rule() const {
  const Truth feeds_itself = (maximum(open_uses()) > 2) & gather_or(may_grow_, restless_rule(), false);
  return cond(feeds_itself, restless_rule(),
              cond(last_copying_rule_ >= 0, last_copying_rule_.now(), last_growing_rule_.now()));
}

} // namespace espalier::tree
