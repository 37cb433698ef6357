#include "cells.hpp"

namespace espalier::tree {

Node Finished::first(const Node& position) const {
  return cond(gather_or(depths, position + 1, 0) > at(depths, position), ~(position + 1), no_cell);
}

Node Finished::next(const Node& position) const {
  return cond(at(totals, position) > size(position), ~(position + size(position)), no_cell);
}

Node Finished::size(const Node& position) const {
  return cond(first(position) == no_cell, 0, gather_or(totals, position + 1, 0)) + 1;
}

Cells::Cells(const Nodes& all_labels, const Vector<std::int64_t>& all_values, const Nodes& all_sources,
             const Nodes& all_firsts, const Nodes& all_nexts, const Nodes& all_totals, std::optional<Finished> finished)
    : labels(all_labels), values(all_values), sources(all_sources), firsts(all_firsts), nexts(all_nexts),
      totals(all_totals), finished_(std::move(finished)), pairs_(32, {}) {}

template <class T> Exp<T> Cells::read(const Scratch<T>& table, Vector<T> Finished::* column, const Node& cell) const {
  if (!finished_) return table.inside(cell);
  return cond(cell < 0, tree::at((*finished_).*column, max(~cell, 0)), table.inside(max(cell, 0)));
}

Node Cells::label(const Node& cell) const { return read(labels, &Finished::labels, cell); }
Exp<std::int64_t> Cells::value(const Node& cell) const { return read(values, &Finished::values, cell); }
Node Cells::source(const Node& cell) const { return read(sources, &Finished::sources, cell); }
Node Cells::total(const Node& cell) const { return read(totals, &Finished::totals, cell); }

Node Cells::first(const Node& cell) const {
  return finished_ ? cond(cell < 0, finished_->first(max(~cell, 0)), firsts.inside(max(cell, 0))) : firsts.inside(cell);
}

Node Cells::next(const Node& cell) const {
  return finished_ ? cond(cell < 0, finished_->next(max(~cell, 0)), nexts.inside(max(cell, 0))) : nexts.inside(cell);
}

void Cells::write(const Node& cell, const Cell& content) {
  labels.set_inside(cell, content.label);
  values.set_inside(cell, content.value);
  sources.set_inside(cell, content.source);
  firsts.set_inside(cell, content.first);
}

void Cells::grow_if(const Truth& condition, const Index& more) {
  values.grow_if(condition, more);
  for (Scratch<std::int32_t>* column : {&labels, &sources, &firsts, &nexts, &totals}) column->grow_if(condition, more);
}

// Each step compares the first cells of two lists, goes on with the smaller of the children and the later siblings, and
// puts the larger on the stack. So the work is at least halved with each entry of the stack, which never holds more
// than 31 pairs.
Truth Cells::are_equal_lists(const Node& first_list, const Node& second_list, const Truth& is_wanted) {
  Local<std::int32_t> a = first_list;
  Local<std::int32_t> b = second_list;
  Local<std::int32_t> height;
  Local<bool> is_equal = is_wanted;
  const auto step = [&] {
    is_equal = (label(a) == label(b)) & (value(a) == value(b)) & (size(a) == size(b));
    const Truth descends = total(first(a)) < total(next(a));
    const auto smaller = [&](const Node& cell) { return cond(descends, first(cell), next(cell)); };
    const auto larger = [&](const Node& cell) { return cond(descends, next(cell), first(cell)); };
    pairs_.set(height, std::tuple{larger(a), larger(b)});
    height = height + cast<std::int32_t>(larger(a) != larger(b));
    const Truth pops = (smaller(a) == smaller(b)) & (height > 0);
    height = height - cast<std::int32_t>(pops);
    a = cond(pops, get<0>(pairs_[height]), smaller(a));
    b = cond(pops, get<1>(pairs_[height]), smaller(b));
  };
  repeat_while([&] { return is_equal & (a != b); }, step);
  return is_equal.now();
}

} // namespace espalier::tree
