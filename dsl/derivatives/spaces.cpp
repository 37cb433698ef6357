#include "derivatives/spaces.hpp"

#include "derivatives/activity.hpp"

#include <algorithm>

#include "derived/folds.hpp"

namespace espalier::detail::derivatives {
namespace {

/// Makes the array over the leading axes that form a box. `inner` gives its elements from the other axes and the
/// values.
template <class Inner>
Fields over_first_box(Context& context, const OpenAxes& axes, const Fields& values, Inner inner) {
  BroadcastShape shape;
  Fields indices;
  for (const auto& [index, extent] : axes) {
    if (context.uses(extent, indices)) break;
    shape.push_back({.extent = extent});
    indices.add(index);
  }
  const auto element = [&](const Fields& at) {
    Copier copy = context.substitution(indices, at);
    OpenAxes rest(axes.begin() + std::ssize(shape), axes.end());
    for (OpenAxis& axis : rest) axis.extent = copy(axis.extent);
    return inner(rest, copy(values));
  };
  return graph::generate_as(shape, Bounds::trusted, element, context.site);
}

} // namespace

OpenAxes operator+(OpenAxes first, const OpenAxes& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

OpenAxes axes_over(const Fields& extents) {
  OpenAxes axes;
  for (const Value& extent : extents) axes.push_back({.index = graph::variable({.type = Type::i64}), .extent = extent});
  return axes;
}

Fields indices_of(const OpenAxes& axes) {
  Fields indices;
  for (const OpenAxis& axis : axes) indices.add(axis.index);
  return indices;
}

Fields extents_of(const OpenAxes& axes) {
  Fields extents;
  for (const OpenAxis& axis : axes) extents.add(axis.extent);
  return extents;
}

OpenAxes all_axes_of(Context& context, Value array) {
  OpenAxes all;
  while (true) {
    const OpenAxes level = axes_over(context.facts.shape(array));
    all = all + level;
    if (!array.is_nested()) return all;
    array = graph::read({array}, indices_of(level), Bounds::trusted)[0];
  }
}

bool is_box(Context& context, const OpenAxes& axes) {
  return !context.dependencies.any_uses(extents_of(axes), indices_of(axes));
}

Scalar is_inside(const Fields& indices, const Fields& shape) {
  Scalar all = truth_constant(true);
  for (std::size_t axis = 0; axis < shape.size(); ++axis)
    all = all & Scalar(indices[axis]).apply(Op::inside, shape[axis]);
  return all;
}

Fields tabulate(Context& context, const OpenAxes& axes, const Fields& values) {
  if (axes.empty()) return values;
  return over_first_box(context, axes, values,
                        [&](const OpenAxes& rest, const Fields& inner) { return tabulate(context, rest, inner); });
}

Value sum_over(Context& context, const OpenAxes& axes, const Value& scalar) {
  if (axes.empty()) return scalar;
  const auto total = [&](const OpenAxes& rest, const Fields& inner) {
    return Fields{sum_over(context, rest, inner[0])};
  };
  return sum_along(over_first_box(context, axes, {scalar}, total)[0], every_axis, context.site);
}

Value sum_along(const Value& array, int axis, Site site) {
  const Op op = array.type() == Type::boolean ? Op::bit_or : Op::add;
  return array.is_array() ? derived::wrapping_fold({array}, op, {.type = array.type()}, axis, site)[0] : array;
}

Value element_at(Value array, const Fields& indices, Bounds bounds) {
  for (std::size_t first = 0; array.is_array() && (first < indices.size() || array.rank() == 0);) {
    const auto count = static_cast<std::size_t>(array.outer_rank());
    array = graph::read({array}, indices.slice(std::exchange(first, first + count), count), bounds)[0];
  }
  return array;
}

Value element_on(Context& context, Value array, const OpenAxes& axes) {
  for (std::size_t next = 0; array.is_array() && (next < axes.size() || array.rank() == 0);) {
    Fields indices;
    Bounds bounds = Bounds::trusted;
    for (const Value& extent : context.facts.shape(array)) {
      if (context.facts.match(extent, axes[next].extent) != Match::exact) bounds = Bounds::lenient;
      indices.add(axes[next++].index);
    }
    array = graph::read({array}, indices, bounds)[0];
  }
  return array;
}

Value element_behind_generates(Context& context, Value array, Fields indices) {
  while (array.is_array() && array.node().kind == Kind::generate) {
    const Value made = array;
    const Node& node = made.node();
    const auto is_costly = [](const Value& part) {
      return is_array_operation(part.node().kind) && !is_one_of(part.node().kind, Kind::generate, Kind::row);
    };
    if (std::ranges::any_of(nodes_between(context.dependencies, node.variables, {node.body[made.output()]}), is_costly))
      break;
    array = context.substitution(node.variables, indices)(node.body[made.output()]);
    indices = indices.from(node.variables.size());
  }
  return element_at(array, indices, Bounds::lenient);
}

Copier with_lenient_reads(Context& context, const Fields& indices, const Fields& values) {
  Copier copy = context.substitution(indices, values);
  copy.after = [](const Node& original, const Fields& made) {
    if (is_one_of(original.kind, Kind::read, Kind::row)) editable(made[0].node()).bounds = Bounds::lenient;
    return made;
  };
  return copy;
}

Value empty_like(const Signature& signature) {
  if (signature.rank < 0) return zero_of(signature.type);
  Fields shape;
  for (int axis = 0; axis < signature.outer_rank(); ++axis) shape.add(index_constant(0));
  return derived::fill(shape, {empty_like(signature.inner())}, {})[0];
}

Value zeros_like(Context& context, const Value& value) {
  if (!value.is_array()) return zero_of(value.type());
  const OpenAxes axes = axes_over(context.facts.shape(value));
  const Value element = zeros_like(context, graph::read({value}, indices_of(axes), Bounds::trusted)[0]);
  return array_over(context, axes, element);
}

Value array_over(Context& context, const OpenAxes& box, const Value& element) {
  return over_first_box(context, box, {element}, [](const OpenAxes&, const Fields& inner) { return inner; })[0];
}

} // namespace espalier::detail::derivatives
