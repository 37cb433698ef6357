// The subscripts that name a part of an array: indices, ranges and new axes.
#pragma once

#include <espalier/exp.hpp>

namespace espalier {
namespace detail {

/// An index or a bound on an axis whose extent is not yet known.
struct AxisPosition {
  Value number;
  bool from_end = false;
  bool is_negative_number = false; ///< It was given as a negative C++ number.
  Location location = {};
};

/// One subscript, without its C++ type.
struct Selector {
  enum class Form : std::uint8_t { index, range, new_axis };

  Form form = Form::range;
  std::optional<AxisPosition> begin = std::nullopt; ///< An index is held here too.
  std::optional<AxisPosition> end = std::nullopt;
  std::int64_t step = 1;
  Location location = {};
};
using Selectors = std::vector<Selector>;

/// What a `Bound`, a `Range` or a `Subscript` holds.
template <class X> const auto& erased(const X& x) { return x.erased_; }

namespace derived {
/// The position as a count from the start of the axis. If `refuses_negative`, a negative C++ number fails unless the
/// axis is empty, because its author probably expects it to count from the end, as in Python.
Value bound_on(const Fields& array, int axis, const AxisPosition& bound, bool refuses_negative, Site site);
/// The first line that any of the subscripts knows.
Site site_of(const char* operation, const Selectors& selectors);
/// The element or row that the subscripts name, which must all be indices.
Fields element_named(const Fields& array, const Selectors& selectors, Site site);
Fields part(const Fields& array, const Selectors& selectors, Site site);
/// `value` is a scalar, or an array that is broadcast to the part.
Fields update_part(const Fields& array, const Selectors& selectors, const Fields& value, Site site);
/// Replaces the part of `array` that `first` names on axis 0.
Fields update_on_first_axis(const Fields& array, const Selector& first, const Fields& value, Site site);
} // namespace derived

} // namespace detail

/// A position on an axis: a C++ integer, an integer expression, or the result of `from_end`.
class Bound {
public:
  template <class X>
    requires(detail::Number<X> || detail::is_exp<X>)
  Bound(const X& x, detail::Location at = detail::Location::current()) : Bound(Extent(x, at)) {}
  Bound(const Extent& k)
      : erased_{.number = detail::count_of(k),
                .is_negative_number = detail::is_negative_number(k),
                .location = detail::location_of(k)} {}
  Bound(detail::Trusted /*tag*/, detail::AxisPosition position) : erased_(std::move(position)) {}

private:
  template <class X> friend const auto& detail::erased(const X& x);

  detail::AxisPosition erased_;
};

/// The position `k` places before the end of an axis, which Python writes as `-k`.
inline Bound from_end(const Extent& k) {
  return {detail::Trusted{}, {.number = detail::count_of(k), .from_end = true, .location = detail::location_of(k)}};
}

/// The positions from `begin` up to but not including `end`, `step` apart. The bounds are clamped to the axis.
class Range {
public:
  /// The whole axis.
  Range(detail::Location at = detail::Location::current()) : erased_{.location = at} {}
  explicit Range(const Bound& begin)
      : erased_{.begin = detail::erased(begin), .location = detail::erased(begin).location} {}
  explicit Range(const Bound& begin, const Bound& end) : Range(begin) { erased_.end = detail::erased(end); }
  template <class Step> explicit Range(const Bound& begin, const Bound& end, const Step& step) : Range(begin, end) {
    if constexpr (detail::Integer<Step>) {
      erased_.step = static_cast<std::int64_t>(step);
    } else {
      static_assert(detail::never<Step>, "espalier: the step of a Range is a C++ integer; for a step that the program "
                                         "computes, write es::gather(a, begin + step * es::iota(n))");
    }
  }

private:
  template <class X> friend const auto& detail::erased(const X& x);

  detail::Selector erased_;
};

struct NewAxis {};
/// As a subscript, adds an axis of extent 1 that stretches to meet the other operands of an operator.
inline constexpr NewAxis new_axis{};

/// Holds an index, a `Range` or `new_axis`. A `std::vector` of these names a part of an array of any rank.
class Subscript {
  using Form = detail::Selector::Form;

public:
  template <class X>
    requires(detail::Number<X> || detail::is_exp<X>)
  Subscript(const X& index, detail::Location at = detail::Location::current()) : Subscript(Extent(index, at)) {}
  Subscript(const Extent& index)
      : erased_{.form = Form::index,
                .begin = detail::AxisPosition{.number = detail::wrapped(index)},
                .location = detail::location_of(index)} {}
  Subscript(const Bound& index)
      : erased_{.form = Form::index, .begin = detail::erased(index), .location = detail::erased(index).location} {}
  Subscript(const Range& range) : erased_(detail::erased(range)) {}
  Subscript(NewAxis /*tag*/) : erased_{.form = Form::new_axis} {}

private:
  template <class X> friend const auto& detail::erased(const X& x);

  detail::Selector erased_;
};

namespace detail {

/// Whether a subscript of this type gives the result an axis.
template <class X> inline constexpr bool makes_axis = std::is_same_v<X, espalier::Range> || std::is_same_v<X, NewAxis>;
/// Whether it is a subscript, but not a plain index.
template <class X> inline constexpr bool is_selector = makes_axis<X> || std::is_same_v<X, Bound>;

/// A plain index gets no line, because the only one at hand is this header's.
template <class X> Selector selector_of(const X& subscript) {
  if constexpr (Number<X> || is_exp<X>) {
    return erased(Subscript(subscript, Location{}));
  } else {
    return erased(Subscript(subscript));
  }
}

template <class List> Selectors selectors_of(const List& subscripts) {
  Selectors selectors;
  for (const auto& subscript : subscripts) selectors.push_back(selector_of(subscript));
  return selectors;
}

} // namespace detail
} // namespace espalier
