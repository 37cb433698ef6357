#include "replacement.hpp"

namespace espalier::tree {

Replacer::Replacer(Cells& cells, Scratch<std::int32_t>& next_to_visit, const RightSides& sides, const Chosen& chosen)
    : cells_(cells), next_to_visit_(next_to_visit), sides_(sides), chosen_(chosen),
      lists_(chosen.operands.size() + 1, no_cell) {}

Node Replacer::length_of(const Part& siblings) const {
  Local<std::int32_t> cell = siblings.cell;
  Local<std::int32_t> length;
  repeat_while([&] { return (cell != siblings.stop) & (cell != no_cell); },
               [&] {
                 cell = cells_.next(cell);
                 length = length + 1;
               });
  return length.now();
}

Node Replacer::size() const {
  constexpr std::int32_t more_than_fit = 1 << 30;
  Local<std::int32_t> cells;
  for_range(1, sides_.count(chosen_), [&](const Node& number) {
    const Part part = sides_.part(chosen_, number);
    when(
        part.is(Pattern::Form::siblings),
        [&] { when(!part.is_shared, [&] { cells = min(cells + length_of(part), more_than_fit); }); },
        [&] { cells = cells + 1; });
  });
  return cells.now();
}

// The parts are built from the last to the first, so each finds its children and its later siblings in `lists_`.
void Replacer::build(const Node& root, const Node& free, const Node& size) {
  Local<std::int32_t> lowest = free;
  const Node count = sides_.count(chosen_);
  const auto link = [&](const Node& cell, const Node& next) {
    cells_.nexts.set_inside(cell, next);
    next_to_visit_.set_inside(cell, cond(cell == free + size - 1, root, cell + 1));
  };
  const auto build_node = [&](const Part& part) {
    const Truth is_term = part.is(Pattern::Form::term);
    const Cell given = cells_.at(cond(is_term, root, part.cell));
    const Node cell = cond(part.level == 0, root, lowest.now());
    cells_.write(cell, {.label = cond(is_term, part.label, given.label),
                        .value = cond(is_term, part.value, given.value),
                        .source = given.source,
                        .first = cond(part.is(Pattern::Form::subtree), given.first, lists_[part.level + 1])});
    lists_.set(part.level + 1, no_cell);
    when(part.level > 0, [&] {
      link(cell, lists_[part.level]);
      lists_.set(part.level, cell);
      lowest = lowest + 1;
    });
  };
  const auto copy_siblings = [&](const Part& part) {
    const Node length = length_of(part);
    Local<std::int32_t> original = part.cell;
    for_range(0, length, [&](const Node& k) {
      const Node copy = lowest + length - 1 - k;
      cells_.write(copy, cells_.at(original));
      link(copy, cond(copy == lowest, lists_[part.level], copy - 1));
      original = cells_.next(original);
    });
    lowest = lowest + length;
    when(length > 0, [&] { lists_.set(part.level, lowest - 1); });
  };
  for_range(0, count, [&](const Node& k) {
    const Part part = sides_.part(chosen_, count - 1 - k);
    when(
        part.is(Pattern::Form::siblings),
        [&] { when(part.is_shared, [&] { lists_.set(part.level, part.cell); }, [&] { copy_siblings(part); }); },
        [&] { build_node(part); });
  });
}

} // namespace espalier::tree
