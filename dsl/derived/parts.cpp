// Reads and replaces the part of an array that subscripts name. A range is clamped to its axis, so its positions need
// no check. A single index is checked once for the whole part.
#include "derived/broadcast.hpp"
#include "failure.hpp"

#include <espalier/error.hpp>
#include <espalier/subscript.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace espalier::detail::derived {
namespace {

bool is_index(const Selector& selector) { return selector.form == Selector::Form::index; }
bool is_new_axis(const Selector& selector) { return selector.form == Selector::Form::new_axis; }
bool is_whole_axis(const Selector& selector) {
  return selector.form == Selector::Form::range && !selector.begin && !selector.end;
}

/// Where a part lies on one axis of its array.
struct Placement {
  std::optional<Scalar> first; ///< The index, or where the range begins. It is missing if that is 0.
  std::int64_t step = 1;
  std::optional<std::size_t> axis_of_part; ///< It is missing for an index.

  [[nodiscard]] Scalar index_at(const Fields& at) const {
    if (!axis_of_part) return *first;
    const Scalar k = at[*axis_of_part];
    const Scalar moved = step == 1 ? k : k * step;
    return first ? moved + *first : moved;
  }
};

class ArrayPart {
public:
  ArrayPart(const Fields& array, const Selectors& selectors, Site site)
      : array_(array), whole_(graph::broadcast_shape(array[0])), site_(site) {
    const auto given = selectors.size() - static_cast<std::size_t>(std::ranges::count_if(selectors, is_new_axis));
    if (given != whole_.size()) {
      throw ShapeError(describe(site, fmt::format("an array of rank {} takes one index or Range per axis, but has {}",
                                                  whole_.size(), given)));
    }
    for (const Selector& selector : selectors) add(selector);
  }

  [[nodiscard]] const BroadcastShape& shape() const { return shape_; }

  /// The indices in the array of the position `at` of the part.
  [[nodiscard]] Fields indices(const Fields& at) const {
    Fields all;
    for (const Placement& placement : placements_) all.add(placement.index_at(at));
    return all;
  }

  /// The same on only the axes that have a range.
  [[nodiscard]] Fields indices_in_section(const Fields& at) const {
    Fields some;
    for (const Placement& placement : placements_) {
      if (placement.axis_of_part) some.add(placement.index_at(at));
    }
    return some;
  }

  /// The array at the single indices, with the other axes whole. Its lenient reads test only those indices, because the
  /// others run over the array's own extents.
  [[nodiscard]] Fields section() const {
    BroadcastShape kept;
    for (std::size_t axis = 0; axis < whole_.size(); ++axis) {
      if (placements_[axis].axis_of_part) kept.push_back(whole_[axis]);
    }
    const auto element = [&](const Fields& at) {
      Fields all;
      for (std::size_t k = 0; const Placement& placement : placements_)
        all.add(placement.axis_of_part ? Scalar(at[k++]) : *placement.first);
      return graph::read(array_, all, Bounds::lenient, site_);
    };
    return graph::generate_as(kept, Bounds::trusted, element, site_);
  }

  [[nodiscard]] Scalar has_indices_inside() const {
    Scalar all = truth_constant(true);
    for (std::size_t axis = 0; axis < whole_.size(); ++axis) {
      if (!placements_[axis].axis_of_part) all = all & is_inside(axis);
    }
    return all;
  }

  /// Gives `result`, which fails if a single index is outside.
  [[nodiscard]] Fields checked(Fields result) const {
    for (std::size_t axis = whole_.size(); axis-- > 0;) {
      if (placements_[axis].axis_of_part) continue;
      const std::string format =
          fmt::format("index {{}} is outside axis {} of an array of shape {}", axis, list_format(whole_.size()));
      const Fields details = Fields{*placements_[axis].first} + graph::extents_in(whole_);
      const Scalar inside = is_inside(axis);
      result = with_each(result, [&](const Value& field) {
        return graph::require(inside, field, ErrorClass::bounds, format, details, site_);
      });
    }
    return result;
  }

private:
  [[nodiscard]] Scalar is_inside(std::size_t axis) const {
    return placements_[axis].first->apply(Op::inside, whole_[axis].extent);
  }

  void add(const Selector& selector) {
    if (is_new_axis(selector)) {
      shape_.push_back({.extent = index_constant(1), .stretches = true});
      return;
    }
    const BroadcastAxis& whole = whole_[placements_.size()];
    if (is_index(selector)) {
      const AxisPosition& index = *selector.begin;
      placements_.push_back({.first = index.from_end ? Scalar(whole.extent) - index.number : Scalar(index.number),
                             .axis_of_part = std::nullopt});
    } else if (is_whole_axis(selector)) {
      placements_.push_back({.first = std::nullopt, .axis_of_part = shape_.size()});
      shape_.push_back(whole);
    } else {
      add_range(selector, whole.extent);
    }
  }

  // A range that begins beyond the axis is empty, so its beginning needs no upper clamp. Reads at a constant distance
  // from each other then stay so, and the optimizer can treat them as a stencil.
  void add_range(const Selector& range, const Scalar& extent) {
    const auto axis = static_cast<int>(placements_.size());
    if (range.step <= 0) {
      throw ShapeError(describe(
          site_, fmt::format("the Range on axis {} has the step {}, but it must be positive; to go backward, write "
                             "es::reverse",
                             axis, range.step)));
    }
    const Scalar first = Scalar(bound_on(array_, axis, *range.begin, false, site_)).max(0);
    const Scalar end = range.end ? Scalar(bound_on(array_, axis, *range.end, true, site_)).max(0).min(extent) : extent;
    const Scalar length = (end - first).max(0);
    placements_.push_back({.first = first, .step = range.step, .axis_of_part = shape_.size()});
    shape_.push_back({.extent = range.step == 1 ? length : (((length - 1) / range.step) + 1).min(length)});
  }

  Fields array_;
  BroadcastShape whole_;
  Site site_;
  std::vector<Placement> placements_;
  BroadcastShape shape_;
};

} // namespace

Value bound_on(const Fields& array, int axis, const AxisPosition& bound, bool refuses_negative, Site site) {
  if (bound.from_end) return Scalar(graph::extent(array[0], axis)) - Scalar(bound.number).max(0);
  if (!refuses_negative || !bound.is_negative_number) return bound.number;
  const Scalar extent = graph::extent(array[0], axis);
  const std::string format =
      fmt::format("{{}} is negative, and does not count from the end of this axis of extent {{}}; write "
                  "es::from_end(k) or subtract from a.extent({}) for that, or write std::max(n, 0) for none",
                  axis);
  return graph::require(extent.equals(0), bound.number, ErrorClass::shape, format, {bound.number, extent}, site);
}

Site site_of(const char* operation, const Selectors& selectors) {
  const auto located = std::ranges::find_if(selectors, [](const Selector& each) { return each.location.line() != 0; });
  return {.operation = operation, .location = located == selectors.end() ? Location{} : located->location};
}

Fields element_named(const Fields& array, const Selectors& selectors, Site site) {
  return graph::subscript(array, ArrayPart(array, selectors, site).indices({}), site);
}

Fields part(const Fields& array, const Selectors& selectors, Site site) {
  const ArrayPart named(array, selectors, site);
  if (std::ranges::all_of(selectors, [](const Selector& each) { return is_index(each) || is_new_axis(each); })) {
    const auto element = [&](const Fields& at) { return graph::subscript(array, named.indices(at), site); };
    return graph::generate_as(named.shape(), Bounds::trusted, element, site);
  }
  const Fields section = std::ranges::any_of(selectors, is_index) ? named.section() : array;
  if (std::ranges::all_of(selectors, [](const Selector& each) { return is_index(each) || is_whole_axis(each); }))
    return named.checked(section);
  const auto element = [&](const Fields& at) {
    return graph::read(section, named.indices_in_section(at), Bounds::trusted, site);
  };
  return named.checked(graph::generate_as(named.shape(), Bounds::trusted, element, site));
}

Fields update_part(const Fields& array, const Selectors& selectors, const Fields& value, Site site) {
  const ArrayPart named(array, selectors, site);
  const Fields space = graph::extents_in(shape_filled_by(value[0], named.shape(), "the value", "the part", site));
  // The scatter of one element checks its own target, at no more cost. For a larger part, the mask keeps the writes
  // away where the check has failed but its failure is only carried along.
  const Scalar mask = space.empty() ? truth_constant(true) : named.has_indices_inside();
  const auto update = [&](const Fields& at) { return Fields{mask} + named.indices(at) + read_stretched(value, at); };
  if (space.empty()) return graph::scatter(array, space, update, nullptr, site);
  return named.checked(graph::overwrite_part(array, space, update, site));
}

Fields update_on_first_axis(const Fields& array, const Selector& first, const Fields& value, Site site) {
  graph::require_first_axis(array[0], site);
  Selectors selectors(static_cast<std::size_t>(array[0].rank()));
  selectors[0] = first;
  return update_part(array, selectors, value, site);
}

} // namespace espalier::detail::derived
