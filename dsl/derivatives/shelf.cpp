#include "derivatives/shelf.hpp"

#include <algorithm>
#include <map>
#include <ranges>

namespace espalier::detail::derivatives {

std::vector<Fields> shared_shapes(Facts& facts, std::vector<Fields> shapes,
                                  const std::function<bool(std::size_t, std::size_t)>& are_alike) {
  std::vector<Fields> common = shapes;
  std::vector<std::size_t> leaders;
  for (const Fields& shape : shapes) {
    const auto leads = [&](std::size_t k) {
      return leaders[k] == k && shapes[k].size() == shape.size() && are_alike(k, leaders.size());
    };
    std::size_t first = 0;
    while (first < leaders.size() && !leads(first)) ++first;
    leaders.push_back(first);
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      if (facts.match(shapes[first][axis], shape[axis]) != Match::exact)
        common[first][axis] = Scalar(common[first][axis]).max(shape[axis]);
    }
  }
  for (std::size_t k = 0; k < shapes.size(); ++k) shapes[k] = common[leaders[k]];
  return shapes;
}

void Shelf::lay_out(Context& context) {
  std::vector<Fields> shapes;
  for (const Item& item : items) shapes.push_back(item.capacity);
  const auto may_match = [&](const Value& a, const Value& b) { return context.facts.match(a, b) != Match::unknown; };
  const auto are_alike = [&](std::size_t a, std::size_t b) {
    return std::ranges::equal(shapes[a], shapes[b], may_match);
  };
  for (std::size_t k = 0; const Fields& shape : shared_shapes(context.facts, shapes, are_alike))
    items[k++].room = shape;
}

Fields Shelf::values() const {
  Fields all;
  for (const Item& item : items) all.add(item.value);
  return all;
}

Scalar Shelf::bytes() const {
  Scalar all = index_constant(0);
  for (const Item& item : items) {
    Scalar own = index_constant(size_of(item.value.type()));
    for (const Value& extent : item.capacity) own = own * extent;
    all = all + own;
  }
  return all;
}

Fields Shelf::allocated(const Value& slots, Site site) const {
  Fields arrays;
  for (const Item& item : items) {
    arrays.append(derived::fill(Fields{slots} + item.room, {zero_of(item.value.type())}, site));
    for (std::size_t axis = 0; item.varies && axis < item.capacity.size(); ++axis)
      arrays.append(derived::fill({slots}, {index_constant(0)}, site));
  }
  return arrays;
}

Fields Shelf::written(Context& context, const Fields& arrays, const Scalar& slot, const Fields& given) const {
  std::vector<SlotWrite> writes;
  for (std::size_t k = 0; k < items.size(); ++k) {
    Fields shape = items[k].room;
    for (std::size_t axis = 0; items[k].varies && axis < shape.size(); ++axis)
      shape[axis] = Scalar(shape[axis]).min(graph::extent(given[k], static_cast<int>(axis)));
    const OpenAxes at = axes_over(shape);
    writes.push_back(
        {.array = arrays[writes.size()], .axes = at, .element = element_at(given[k], indices_of(at), Bounds::lenient)});

    for (const Value& extent : items[k].varies ? shape : Fields{})
      writes.push_back({.array = arrays[writes.size()], .axes = {}, .element = extent});
  }
  return written_together(context, writes, slot);
}

// A loop whose test has failed may take one more step, so the slot is tested.
Fields written_together(Context& context, const std::vector<SlotWrite>& writes, const Scalar& slot) {
  std::map<std::vector<int>, std::vector<std::size_t>> by_shape;
  Fields arrays;
  for (const SlotWrite& write : writes) {
    std::vector<int> shape;
    for (const OpenAxis& axis : write.axes) shape.push_back(context.facts.identity(axis.extent));
    by_shape[shape].push_back(arrays.size());
    arrays.add(write.array);
  }
  for (const std::vector<std::size_t>& members : by_shape | std::views::values) {
    const SlotWrite& first = writes[members[0]];
    const auto update = [&](const Fields& at) {
      Fields parts = Fields{slot.apply(Op::inside, graph::extent(first.array, 0)), slot} + at;
      for (const std::size_t k : members)
        parts.add(context.substitution(indices_of(writes[k].axes), at)(writes[k].element));
      return parts;
    };
    const Fields written =
        graph::overwrite_part(fields_at(arrays, members), extents_of(first.axes), update, context.site);
    for (std::size_t k = 0; k < members.size(); ++k) arrays[members[k]] = written[k];
  }
  return arrays;
}

Fields Shelf::read(Context& context, const Fields& arrays, const Scalar& slot) const {
  Fields found;
  for (std::size_t next = 0; const Item& item : items) {
    const Value& array = arrays[next++];
    Fields shape = item.capacity;
    for (std::size_t axis = 0; item.varies && axis < shape.size(); ++axis)
      shape[axis] = Scalar(read_leniently({arrays[next++]}, slot)[0]).max(0).min(shape[axis]);
    const OpenAxes at = axes_over(shape);
    const Value element = graph::read({array}, Fields{slot} + indices_of(at), Bounds::lenient)[0];
    found.add(item.value.is_array() ? array_over(context, at, element) : element);
  }
  return found;
}

} // namespace espalier::detail::derivatives
