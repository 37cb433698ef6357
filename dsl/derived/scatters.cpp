// Writes elements or rows to the positions that other data names.
#include "derived/levels.hpp"
#include "derived/scalar.hpp"

#include <espalier/subscript.hpp>

namespace espalier::detail::derived {
namespace {

Fields element_at(const Fields& values, const Fields& at) {
  return values[0].is_array() ? graph::read(values, at, Bounds::trusted) : values;
}

/// Combines values into the destination's rows element by element, or fills the rows with a scalar. Both become one
/// scatter into the concatenation of the rows.
Fields scatter_within_rows(const Fields& destination, const Value& indices, const Fields& values, const Value& mask,
                           const Combiner* op, Site site) {
  const Level level = level_of(destination[0], site);
  const auto parts = [&](const Fields& at) {
    const Scalar index = graph::convert(element_at({indices}, at)[0], Type::i64);
    const Value keep = element_at({mask}, at)[0];
    const Value old = graph::read({destination[0]}, {index}, Bounds::checked, site)[0];
    Fields shape = graph::shape(old);
    if (values[0].is_array()) shape = graph::same_shape(shape, graph::shape(element_at(values, at)[0]), site);
    shape = graph::cond(keep, shape, with_each(shape, [](const Scalar& extent) { return extent.like(0); }), site);
    const Scalar start = graph::read({level.offsets}, {index}, Bounds::lenient)[0];
    const auto place = [&](const Fields& k) {
      const Fields position{start + row_major_position(k, shape)};
      return values[0].is_array() ? position + graph::read(element_at(values, at), k, Bounds::lenient) : position;
    };
    return graph::generate(shape, place, site);
  };
  const Fields flat = graph::concat(graph::generate(graph::shape(indices), parts, site), site);
  const Fields changed =
      scatter(graph::concat(destination, site), flat[0], values[0].is_array() ? flat.from(1) : values, {}, op, site);
  return with_level(changed, graph::shape(destination[0]), level, site);
}

/// Overwrites whole rows. Each row of the result is the last one that was sent to its position, or else the old row.
Fields replace_rows(const Fields& destination, const Value& indices, const Fields& values, const Fields& mask,
                    Site site) {
  const Fields rows = graph::shape(destination[0]);
  const Fields senders = iota(graph::shape(indices), Type::i64, site);
  const auto later = [](const Fields& both) { return Fields{Scalar(both[0]).max(both[1])}; };
  const Combiner op{.function = later, .commutative = true};
  const Fields winners = scatter(fill(rows, {index_constant(-1)}, site), indices, senders, mask, &op, site);
  const auto row = [&](const Fields& at) {
    const Scalar winner = graph::read(winners, at, Bounds::lenient)[0];
    return graph::cond(winner < 0, graph::read(destination, at, Bounds::trusted),
                       graph::read(values, unraveled(winner, graph::shape(indices)), Bounds::lenient), site);
  };
  return graph::generate(rows, row, site);
}

Fields scatter_rows(const Fields& destination, Value indices, Fields values, const Fields& mask, const Combiner* op,
                    Site site) {
  if (destination[0].outer_rank() > 1) {
    const Fields rows = graph::nest(destination, 2);
    return graph::stack(scatter(rows, indices, values, mask, op, site), site);
  }
  if (!indices.is_array()) {
    indices = fill({index_constant(1)}, {indices}, site)[0];
    if (values[0].is_array()) values = fill({index_constant(1)}, values, site);
  }
  Fields shape = graph::shape(indices);
  if (!mask.empty() && mask[0].is_array()) shape = graph::same_shape(shape, graph::shape(mask[0]), site);
  if (values[0].is_array()) {
    graph::require_rank(values[0].rank(), indices.rank() + destination[0].rank() - 1, site);
    values = graph::nest(values, destination[0].nesting() >> 1U << indices.rank());
    graph::require_rank(values[0].outer_rank(), indices.rank(), site);
    const auto any_row = [](const Value& rows) { return graph::variable(graph::signature_of(rows).inner()); };
    graph::require_ranks(any_row(values[0]), any_row(destination[0]), site);
    shape = graph::same_shape(shape, graph::shape(values[0]), site);
  }
  const Value checked = graph::generate(shape, [&](const Fields& at) { return element_at({indices}, at); }, site)[0];
  if (op == nullptr && values[0].is_array()) return replace_rows(destination, checked, values, mask, site);
  const Value keep = mask.empty() ? truth_constant(true) : Scalar(mask[0]);
  return scatter_within_rows(destination, checked, values, keep, op, site);
}

} // namespace

Fields scatter(const Fields& destination, const Value& indices, const Fields& values, const Fields& mask,
               const Combiner* op, Site site) {
  return scatter_at(destination, {indices}, values, mask, op, site);
}

Fields scatter_at(const Fields& destination, const Fields& indices, const Fields& values, const Fields& mask,
                  const Combiner* op, Site site) {
  graph::require_leading_axes(destination[0], indices.size(), site);
  if (!mask.empty() && mask[0].is_array()) graph::require_rank(mask[0].rank(), indices[0].rank(), site);
  if (destination[0].is_nested()) return scatter_rows(destination, indices[0], values, mask, op, site);
  if (values[0].is_nested()) return scatter_at(destination, indices, graph::stack(values, site), mask, op, site);
  Fields positions = graph::shape(indices[0]);
  const std::size_t rank = positions.size();
  if (!mask.empty() && mask[0].is_array()) positions = graph::same_shape(positions, graph::shape(mask[0]), site);
  Fields space = positions + graph::shape(destination[0]).from(indices.size());
  if (values[0].is_array()) {
    graph::require_rank(values[0].rank(), static_cast<int>(space.size()), site);
    space = graph::same_shape(space, graph::shape(values[0]), site);
  }
  const auto update = [&](const Fields& at) {
    const Fields position = at.slice(0, rank);
    const Fields keep = mask.empty() ? Fields{truth_constant(true)} : element_at(mask, position);
    return keep + widened_indices(element_at(indices, position)) + at.from(rank) + element_at(values, at);
  };
  return graph::scatter(destination, space, update, op, site);
}

Fields update(const Fields& array, const Value& index, const Fields& value, Site site) {
  const bool is_flat = !array[0].is_nested() && !value[0].is_nested();
  const bool stretches =
      value[0].is_array() && (value[0].rank() < array[0].rank() - 1 || value[0].node().stretching != 0);
  if (!is_flat || !stretches) return scatter(array, index, value, {}, nullptr, site);
  return update_on_first_axis(array, {.form = Selector::Form::index, .begin = AxisPosition{.number = index}}, value,
                              site);
}

Fields trusted_element(const Fields& vector, const Value& index) {
  return graph::read(vector, widened_indices({index}), Bounds::trusted);
}

Fields trusted_update(const Fields& vector, const Value& index, const Fields& value, Site site) {
  const auto write = [&](const Fields&) { return Fields{truth_constant(true)} + widened_indices({index}) + value; };
  return graph::overwrite_part(vector, {}, write, site, Bounds::unguarded);
}

Fields histogram(const Value& keys, const Value& bins, Site site) {
  const Combiner op = integer_addition();
  return scatter(fill({bins}, {index_constant(0)}, site), keys, {index_constant(1)}, {}, &op, site);
}

} // namespace espalier::detail::derived
