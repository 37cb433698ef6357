// Operations that only choose where each element comes from. When fused, they move no data of their own.
#include "derived/rearrange.hpp"

#include "derived/sorts.hpp"
#include "failure.hpp"

#include <espalier/error.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

namespace espalier::detail::derived {
namespace {

Fields with(Fields values, int axis, const Value& value) {
  values[static_cast<std::size_t>(axis)] = value;
  return values;
}

const Value& on(const Fields& values, int axis) { return values[static_cast<std::size_t>(axis)]; }

/// Returns the array whose element at index `k` on `axis` is the element of `array` at `source(k)`.
template <class Source>
Fields reindex(const Fields& array, int axis, const Value& extent, const Source& source, Site site) {
  BroadcastShape shape = graph::broadcast_shape(array[0]);
  shape[static_cast<std::size_t>(axis)] = {.extent = extent};
  const auto element = [&](const Fields& at) {
    return graph::read(array, with(at, axis, source(Scalar(on(at, axis)))), Bounds::trusted, site);
  };
  return graph::generate_as(shape, Bounds::checked, element, site);
}

/// Calls `element` with an index or a tuple of indices from `indices`, and the position within the row that it names.
template <class Element>
Fields at_indices(const Fields& array, const Fields& indices, const Element& element, Site site) {
  const auto rank = static_cast<std::size_t>(indices[0].rank());
  graph::require_leading_axes(array[0], indices.size(), site);
  const auto body = [&](const Fields& at) {
    return element(widened_indices(graph::read(indices, at.slice(0, rank), Bounds::trusted)), at.from(rank));
  };
  return graph::generate(graph::shape(indices[0]) + graph::shape(array[0]).from(indices.size()), body, site);
}

} // namespace

Fields replicate(const Fields& array, const Value& count, int axis, Site site) {
  const auto before = static_cast<std::size_t>(axis);
  const Fields shape = graph::shape(array[0]);
  const auto element = [&](const Fields& at) {
    return graph::read(array, at.slice(0, before) + at.from(before + 1), Bounds::trusted, site);
  };
  return graph::generate(shape.slice(0, before) + Fields{count} + shape.from(before), element, site);
}

Fields transpose(const Fields& array, Site site) {
  std::vector<int> order(static_cast<std::size_t>(array[0].rank()));
  std::iota(order.rbegin(), order.rend(), 0);
  return transpose(array, order, site);
}

Fields transpose(const Fields& array, const std::vector<int>& order, Site site) {
  const int rank = array[0].rank();
  std::vector<int> axes;
  for (const int axis : order) axes.push_back(axis < 0 ? axis + rank : axis);
  std::vector<int> each(static_cast<std::size_t>(rank));
  std::iota(each.begin(), each.end(), 0);
  if (!std::ranges::is_permutation(axes, each)) {
    throw ShapeError(describe(site, fmt::format("the order [{}] must name each axis of an array of rank {} once",
                                                fmt::join(order, ", "), rank)));
  }
  const BroadcastShape before = graph::broadcast_shape(array[0]);
  BroadcastShape after;
  for (const int axis : axes) after.push_back(before[static_cast<std::size_t>(axis)]);
  const auto element = [&](const Fields& at) {
    Fields source = at;
    for (std::size_t k = 0; k < axes.size(); ++k) source[static_cast<std::size_t>(axes[k])] = at[k];
    return graph::read(array, source, Bounds::trusted, site);
  };
  return graph::generate_as(after, Bounds::trusted, element, site);
}

Fields reverse(const Fields& array, int axis, Site site) {
  const Scalar extent = graph::extent(array[0], axis);
  Fields reversed = reindex(array, axis, extent, [&](const Scalar& k) { return extent - 1 - k; }, site);
  std::optional<SortedFrom> source = axis == 0 ? sorted_from(array) : std::nullopt;
  if (!source) return reversed;
  source->is_reversed = !source->is_reversed;
  return remembering(std::move(reversed), *std::move(source));
}

Fields rotate(const Fields& array, const Value& shift, int axis, Site site) {
  const Scalar extent = graph::extent(array[0], axis);
  // A small shift is not reduced modulo the extent, so that the optimizer can see a constant offset.
  const Scalar is_small = (Scalar(shift) + 1024).apply(Op::inside, 2049);
  const Scalar offset = select(is_small, shift, Scalar(shift).apply(Op::modulo, extent.max(1), site));
  return reindex(array, axis, extent, [&](const Scalar& k) { return (k - offset).apply(Op::wrap, extent); }, site);
}

Fields slice(const Fields& array, const Value& begin, const Value& end, int axis, Site site) {
  const Scalar extent = graph::extent(array[0], axis);
  const Scalar first = Scalar(begin).max(0).min(extent);
  const Scalar count = (Scalar(end).max(0).min(extent) - first).max(0);
  return reindex(array, axis, count, [&](const Scalar& k) { return k + first; }, site);
}

Fields concat(const Fields& first, const Fields& second, int axis, Site site) {
  graph::require_ranks(second[0], first[0], site);
  const Fields shape = graph::shape(first[0]);
  const Fields other = graph::shape(second[0]);
  const Scalar split = on(shape, axis);
  Scalar total = split + on(other, axis);
  if (shape.size() > 1) {
    Scalar fits = truth_constant(true);
    for (int k = 0; std::cmp_less(k, shape.size()); ++k) {
      if (k != axis) fits = fits & Scalar(on(shape, k)).equals(on(other, k));
    }
    const std::string format =
        fmt::format("the shapes {0} and {0} differ on an axis other than {1}", list_format(shape.size()), axis);
    total = graph::require(fits, total, ErrorClass::shape, format, shape + other, site);
  }
  const auto element = [&](const Fields& at) {
    const Scalar k = on(at, axis);
    const Fields of_first = graph::read(first, at, Bounds::lenient);
    const Fields of_second = graph::read(second, with(at, axis, k - split), Bounds::lenient);
    return first[0].is_nested() ? graph::cond(k < split, of_first, of_second, site)
                                : select_fields(k < split, of_first, of_second);
  };
  return graph::generate(with(shape, axis, total), element, site);
}

Fields gather(const Fields& array, const Fields& indices, Site site) {
  const auto element = [&](const Fields& index, const Fields& rest) {
    return graph::read(array, index + rest, Bounds::checked, site);
  };
  return at_indices(array, indices, element, site);
}

// The positions may be garbage in work whose result is not needed, so the reads are lenient and not trusted.
Fields at_positions(const Fields& array, const Value& positions, Site site) {
  const auto element = [&](const Fields& position, const Fields& rest) {
    return graph::read(array, position + rest, Bounds::lenient);
  };
  return at_indices(array, {positions}, element, site);
}

Fields gather_or(const Fields& array, const Fields& indices, const Fields& fallback, Site site) {
  const auto element = [&](const Fields& index, const Fields& rest) {
    Scalar inside = Scalar(index[0]).apply(Op::inside, graph::extent(array[0], 0));
    for (int axis = 1; std::cmp_less(axis, index.size()); ++axis)
      inside = inside & Scalar(on(index, axis)).apply(Op::inside, graph::extent(array[0], axis));
    const Fields found = graph::read(array, index + rest, Bounds::lenient);
    // `select` is cheaper: a `cond` must hide the failures of the side that it does not choose, which takes a search of
    // the array for them.
    const auto is_array = [](const Value& field) { return field.is_array(); };
    if (std::ranges::none_of(found + fallback, is_array)) return select_fields(inside, found, fallback);
    return graph::cond(inside, found, fallback, site);
  };
  return indices[0].is_array() ? at_indices(array, indices, element, site) : element(widened_indices(indices), {});
}

Fields backpermute(const Fields& array, const Fields& shape, Tracer source, Site site) {
  const auto element = [&](const Fields& at) {
    Fields indices;
    for (const Value& index : source(at)) indices.add(graph::convert(index, Type::i64));
    graph::require_rank(array[0].rank(), static_cast<int>(indices.size()), site);
    return graph::read(array, indices, Bounds::checked, site);
  };
  return graph::generate(shape, element, site);
}

Fields end_of(const Fields& array, bool last, Site site) {
  const Scalar extent = graph::extent(array[0], 0);
  Fields checked;
  for (const Value& field : graph::read(array, {last ? extent - 1 : index_constant(0)}, Bounds::lenient, site)) {
    checked.add(graph::require(extent > 0, field, ErrorClass::shape,
                               "there is no element to return from an empty array", {}, site));
  }
  return checked;
}

} // namespace espalier::detail::derived
