#include "replacement.hpp"

#include <ranges>

namespace espalier::tree {
namespace {

/// Siblings that end their list on both sides of the rule can stay where they are.
bool is_shared(const RuleFacts& facts, const std::vector<Pattern>& list, const Pattern& item) {
  return item.form == Pattern::Form::siblings && &item == &list.back() && facts.ends_list.at(item.name);
}

/// The parts of the right side that get cells of their own.
std::vector<const Pattern*> new_parts(const RuleFacts& facts) {
  std::vector<const Pattern*> parts;
  for_each_part(facts.rule->to, [&](const Pattern& part) {
    for (const Pattern& child : part.children) {
      if (!is_shared(facts, part.children, child)) parts.push_back(&child);
    }
  });
  return parts;
}

Node length_of(const Cells& cells, const Binding& binding) {
  Local<std::int32_t> cell = binding.cell.now();
  Local<std::int32_t> length;
  repeat_while([&] { return (cell != binding.stop) & (cell != no_cell); },
               [&] {
                 cell = cells.next(cell);
                 length = length + 1;
               });
  return length.now();
}

} // namespace

bool needs_cells(const RuleFacts& facts) { return !new_parts(facts).empty(); }

Replacement::Replacement(Cells& cells, Table<std::int32_t>& next_to_visit, const RuleFacts& facts,
                         const Bindings& bindings)
    : cells_(cells), next_to_visit_(next_to_visit), facts_(facts), bindings_(bindings) {
  constexpr std::int32_t more_than_fit = 1 << 30;
  for (const Pattern* part : new_parts(facts)) {
    const bool is_one = part->form != Pattern::Form::siblings;
    if (!is_one && !lengths_.contains(part->name)) lengths_[part->name] = length_of(cells, bindings.at(part->name));
    size_ = min(size_ + (is_one ? Node(1) : lengths_.at(part->name)), more_than_fit);
  }
}

void Replacement::build(const Node& root, const Node& free) {
  root_ = root;
  free_ = free;
  last_ = free + size_ - 1;
  cells_.write(root, content_of(facts_.rule->to));
}

Cell Replacement::content_of(const Pattern& pattern) {
  if (pattern.form == Pattern::Form::subtree) return cells_.at(bindings_.at(pattern.name).cell);
  const Node first = build_list(pattern.children);
  Cell content = root_of(pattern, cells_, facts_, bindings_, root_);
  content.first = first;
  return content;
}

Node Replacement::build_list(const std::vector<Pattern>& list) {
  Node later = no_cell;
  for (const Pattern& item : list | std::views::reverse) {
    if (item.form == Pattern::Form::siblings) {
      later = is_shared(facts_, list, item) ? bindings_.at(item.name).cell.now() : copy_siblings(item.name, later);
      continue;
    }
    const Cell content = content_of(item);
    add(free_, content, later);
    later = std::exchange(free_, free_ + 1);
  }
  return later;
}

Node Replacement::copy_siblings(const std::string& name, const Node& later) {
  const Node lowest = std::exchange(free_, free_ + lengths_.at(name));
  Local<std::int32_t> original = bindings_.at(name).cell.now();
  Local<std::int32_t> copy = free_ - 1;
  repeat_while([&] { return copy >= lowest; },
               [&] {
                 const Node following = cells_.next(original);
                 add(copy, cells_.at(original), cond(copy == lowest, later, copy - 1));
                 original = following;
                 copy = copy - 1;
               });
  return cond(free_ == lowest, later, free_ - 1);
}

void Replacement::add(const Node& cell, const Cell& content, const Node& next) {
  cells_.write(cell, content);
  cells_.nexts.set_inside(cell, next);
  next_to_visit_.set_inside(cell, cond(cell == last_, root_, cell + 1));
}

} // namespace espalier::tree
