#include "derivatives/shelf.hpp"

namespace espalier::detail::derivatives {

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
    arrays.append(derived::fill(Fields{slots} + item.capacity, {zero_of(item.value.type())}, site));
    for (std::size_t axis = 0; item.varies && axis < item.capacity.size(); ++axis)
      arrays.append(derived::fill({slots}, {index_constant(0)}, site));
  }
  return arrays;
}

// A loop whose test has failed may take one more step, so the slot is tested.
Fields Shelf::written(Context& context, const Fields& arrays, const Scalar& slot, const Fields& given) const {
  const Scalar exists = items.empty() ? truth_constant(false) : slot.apply(Op::inside, graph::extent(arrays[0], 0));
  Fields next;
  const auto write = [&](const Fields& space, const Value& value) {
    const auto update = [&](const Fields& at) {
      return Fields{exists, slot} + at + Fields{element_at(value, at, Bounds::trusted)};
    };
    next.append(graph::overwrite_part({arrays[next.size()]}, space, update, context.site));
  };
  for (std::size_t k = 0; k < items.size(); ++k) {
    Fields shape = graph::shape(given[k]);
    for (std::size_t axis = 0; axis < shape.size(); ++axis)
      shape[axis] = Scalar(shape[axis]).min(items[k].capacity[axis]);
    write(shape, given[k]);
    for (const Value& extent : items[k].varies ? shape : Fields{}) write({}, extent);
  }
  return next;
}

Fields Shelf::read(Context& context, const Fields& arrays, const Scalar& slot, Bounds bounds) const {
  Fields found;
  for (std::size_t next = 0; const Item& item : items) {
    const Value& array = arrays[next++];
    Fields shape = item.capacity;
    for (std::size_t axis = 0; item.varies && axis < shape.size(); ++axis)
      shape[axis] = Scalar(read_leniently({arrays[next++]}, slot)[0]).max(0).min(shape[axis]);
    const OpenAxes at = axes_over(shape);
    const Value element = graph::read({array}, Fields{slot} + indices_of(at), bounds)[0];
    found.add(item.value.is_array() ? array_over(context, at, element) : element);
  }
  return found;
}

} // namespace espalier::detail::derivatives
