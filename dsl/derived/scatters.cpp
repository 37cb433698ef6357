// Operations whose data decides where elements go.
#include "derived/scalar.hpp"

#include <algorithm>

namespace espalier::detail::derived {
namespace {

Fields element_at(const Fields& values, const Fields& at) {
  return values[0].is_array() ? graph::read(values, at, Bounds::trusted) : values;
}

} // namespace

Fields compact(const Fields& vector, const Value& mask, Site site) {
  const bool flat = std::ranges::all_of(vector, [](const Value& field) { return field.rank() == 1; });
  if (flat) return graph::filter(vector, mask, site);
  const Fields positions = iota({graph::extent(vector[0], 0)}, Type::i64, site);
  return gather(vector, graph::filter(positions, mask, site)[0], site);
}

Fields scatter(const Fields& destination, const Value& indices, const Fields& values, const Fields& mask,
               const Combiner* op, Site site) {
  graph::resolve_axis(0, destination[0].rank(), site);
  Fields positions = graph::shape(indices);
  const std::size_t rank = positions.size();
  if (!mask.empty() && mask[0].is_array()) positions = graph::same_shape(positions, graph::shape(mask[0]), site);
  Fields space = positions + graph::shape(destination[0]).from(1);
  if (values[0].is_array()) {
    graph::require_rank(values[0].rank(), static_cast<int>(space.size()), site);
    space = graph::same_shape(space, graph::shape(values[0]), site);
  }
  const auto update = [&](const Fields& at) {
    const Fields position = at.slice(0, rank);
    const Fields keep = mask.empty() ? Fields{graph::constant(Type::boolean, 1)} : element_at(mask, position);
    return keep + Fields{graph::convert(element_at({indices}, position)[0], Type::i64)} + at.from(rank) +
           element_at(values, at);
  };
  return graph::scatter(destination, space, update, op, site);
}

Fields histogram(const Value& keys, const Value& bins, Site site) {
  const auto add = [](const Fields& both) { return Fields{Scalar(both[0]) + both[1]}; };
  const Combiner op{.function = add, .commutative = true};
  return scatter(fill({bins}, {index_constant(0)}, site), keys, {index_constant(1)}, {}, &op, site);
}

} // namespace espalier::detail::derived
