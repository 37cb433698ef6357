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

BroadcastShape met_shape(Operands operands, Site site) {
  std::optional<BroadcastShape> shape;
  for (const Fields* operand : operands) {
    if (!(*operand)[0].is_array()) continue;
    const BroadcastShape own = graph::broadcast_shape((*operand)[0]);
    shape = shape ? met_shape(*shape, own, site) : own;
  }
  return *shape;
}

/// The position in `shape` that has the indices `at` on the axes which do not stretch.
Fields with_zeros_between(const Fields& at, const BroadcastShape& shape) {
  Fields all;
  for (std::size_t k = 0; const BroadcastAxis& axis : shape)
    all.add(axis.stretches ? index_constant(0) : Scalar(at[k++]));
  return all;
}

/// Reads `array` at indices that are inside. If it only adds or reorders axes of another array, reads that one instead,
/// so that the optimizer does not take work on an array with an axis of extent 1 for a formula of its position.
Value read_behind_views(Value array, Fields indices) {
  while (array.node().kind == Kind::generate && array.node().bounds == Bounds::trusted &&
         array.node().stretching != 0) {
    const Node& view = array.node();
    const Node& read = view.body[array.output()].node();
    if (read.kind != Kind::read || read.bounds != Bounds::trusted || read.operands.size() == 1) break;
    Fields behind;
    for (const Value& index : read.operands.from(1)) {
      const auto* own =
          std::ranges::find(view.variables, &index.node(), [](const Value& each) { return &each.node(); });
      if (own != view.variables.end()) behind.add(indices[static_cast<std::size_t>(own - view.variables.begin())]);
    }
    if (behind.size() + 1 != read.operands.size()) break;
    indices = behind;
    array = read.operands[0];
  }
  return graph::read({array}, indices, Bounds::trusted)[0];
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
    return read_behind_views(field, stretched_indices(graph::broadcast_shape(field), at));
  });
}

// The operation runs without the axes that still stretch, which a view puts back afterward. So the work on the result
// of a fold with `keep_axis` has the fold's own shape, and can share its kernel.
Fields broadcast(Operands operands, const std::function<Fields(const std::vector<Fields>&)>& operation, Site site) {
  const BroadcastShape shape = met_shape(operands, site);
  BroadcastShape space = shape;
  if (!std::ranges::all_of(shape, &BroadcastAxis::stretches))
    std::erase_if(space, std::mem_fn(&BroadcastAxis::stretches));
  const bool is_squeezed = space.size() < shape.size();
  const auto has_shape = [&](const Value& array) {
    return !is_squeezed && std::ranges::equal(graph::broadcast_shape(array), shape, {}, &BroadcastAxis::stretches,
                                              &BroadcastAxis::stretches);
  };
  std::vector<Fields> stretched;
  for (const Fields* operand : operands) {
    const auto element = [&](const Fields& at) {
      return read_stretched(*operand, is_squeezed ? with_zeros_between(at, shape) : at);
    };
    const bool stays = !(*operand)[0].is_array() || has_shape((*operand)[0]);
    stretched.push_back(stays ? *operand : graph::generate_as(space, Bounds::checked, element, site));
  }
  Fields result = operation(stretched);
  for (std::size_t axis = 0; is_squeezed && axis < shape.size(); ++axis) {
    if (shape[axis].stretches) result = with_axis(result, static_cast<int>(axis), site);
  }
  return result;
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
