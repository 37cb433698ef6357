#include "derived/broadcast.hpp"

#include "failure.hpp"

#include <espalier/error.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace espalier::detail::derived {
namespace {

BroadcastShape met_shape(const BroadcastShape& a, const BroadcastShape& b, Site site) {
  const BroadcastShape both = widest_shape(a, b);
  const std::string format = fmt::format("the shapes {} and {} differ; they meet at their last axes, and only an axis "
                                         "from es::new_axis or es::keep_axis stretches",
                                         list_format(a.size()), list_format(b.size()));
  return required_shape(stretches_to(a, both) & stretches_to(b, both), both, format,
                        graph::extents_in(a) + graph::extents_in(b), site);
}

} // namespace

BroadcastShape widest_shape(const BroadcastShape& a, const BroadcastShape& b) {
  BroadcastShape both = a.size() >= b.size() ? a : b;
  const BroadcastShape& shorter = a.size() >= b.size() ? b : a;
  for (std::size_t axis = both.size() - shorter.size(); const BroadcastAxis& other : shorter) {
    if (both[axis].stretches) both[axis] = other;
    ++axis;
  }
  return both;
}

// An axis that stretches has the extent 1 unless its array has failed, and is then empty. Testing that extent too keeps
// the reads at index 0 from running in that case.
Scalar stretches_to(const BroadcastShape& own, const BroadcastShape& whole) {
  Scalar fits = truth_constant(true);
  for (std::size_t axis = whole.size() - own.size(); const auto& [extent, stretches] : own) {
    fits = fits & Scalar(extent).equals(stretches ? index_constant(1) : Scalar(whole[axis].extent));
    ++axis;
  }
  return fits;
}

BroadcastShape required_shape(const Scalar& condition, BroadcastShape shape, const std::string& format,
                              const Fields& details, Site site) {
  for (BroadcastAxis& axis : shape)
    axis.extent = graph::require(condition, axis.extent, ErrorClass::shape, format, details, site);
  return shape;
}

BroadcastShape shape_filled_by(const Value& value, const BroadcastShape& whole, std::string_view value_name,
                               std::string_view whole_name, Site site) {
  if (value.rank() <= 0) return whole;
  const BroadcastShape own = graph::broadcast_shape(value);
  if (own.size() > whole.size()) {
    throw ShapeError(describe(site, fmt::format("{} has rank {}, which is more than the rank {} of {}", value_name,
                                                own.size(), whole.size(), whole_name)));
  }
  const std::string format = fmt::format("the shapes {} of {} and {} of {} differ", list_format(whole.size()),
                                         whole_name, list_format(own.size()), value_name);
  return required_shape(stretches_to(own, whole), whole, format, graph::extents_in(whole) + graph::extents_in(own),
                        site);
}

Fields stretched_indices(const BroadcastShape& own, const Fields& at) {
  Fields indices = at.from(at.size() - own.size());
  for (std::size_t axis = 0; axis < own.size(); ++axis) {
    if (own[axis].stretches) indices[axis] = index_constant(0);
  }
  return indices;
}

Fields read_stretched(const Fields& fields, const Fields& at) {
  return with_each(fields, [&](const Value& field) {
    if (!field.is_array()) return field;
    return graph::read({field}, stretched_indices(graph::broadcast_shape(field), at), Bounds::trusted)[0];
  });
}

std::vector<Fields> broadcast(Operands operands, Site site) {
  std::optional<BroadcastShape> shape;
  for (const Fields* operand : operands) {
    if (!(*operand)[0].is_array()) continue;
    const BroadcastShape own = graph::broadcast_shape((*operand)[0]);
    shape = shape ? met_shape(*shape, own, site) : own;
  }
  const auto has_shape = [&](const Value& array) {
    return std::ranges::equal(graph::broadcast_shape(array), *shape, {}, &BroadcastAxis::stretches,
                              &BroadcastAxis::stretches);
  };
  std::vector<Fields> stretched;
  for (const Fields* operand : operands) {
    const auto element = [&](const Fields& at) { return read_stretched(*operand, at); };
    const bool stays = !(*operand)[0].is_array() || has_shape((*operand)[0]);
    stretched.push_back(stays ? *operand : graph::generate_as(*shape, Bounds::checked, element, site));
  }
  return stretched;
}

Fields with_axis(const Fields& folded, int axis, Site site) {
  const auto place = static_cast<std::size_t>(axis);
  BroadcastShape shape = graph::broadcast_shape(folded[0]);
  shape.insert(shape.begin() + axis, {.extent = index_constant(1), .stretches = true});
  const auto element = [&](const Fields& at) {
    if (!folded[0].is_array()) return folded;
    return graph::read(folded, at.slice(0, place) + at.from(place + 1), Bounds::trusted, site);
  };
  return graph::generate_as(shape, Bounds::trusted, element, site);
}

} // namespace espalier::detail::derived
