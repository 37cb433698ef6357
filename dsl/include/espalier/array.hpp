// `Array<T, R>`, a lazy and immutable array.
#pragma once

#include <espalier/exp.hpp>
#include <espalier/struct_exp.hpp>
#include <espalier/subscript.hpp>

#include <array>

namespace espalier {
namespace detail {

/// Returns one `Index` per axis, in a `std::array`, or in a `std::vector` if the rank is dynamic.
template <int R> auto indices_of(const Fields& fields, std::size_t count) {
  constexpr auto fixed_rank = static_cast<std::size_t>(R == dynamic_rank ? 0 : R);
  std::conditional_t<R == dynamic_rank, std::vector<Index>, std::array<Index, fixed_rank>> indices;
  if constexpr (R == dynamic_rank) indices.resize(count);
  for (std::size_t axis = 0; axis < count; ++axis) indices[axis] = typed<Index>(fields, axis);
  return indices;
}

template <class Range> Fields extents_of(const Range& range, Value (*convert)(const Extent&) = count_of) {
  Fields extents;
  for (const auto& extent : range) extents.add(convert(extent));
  return extents;
}

/// The rank of the shapes that `S` describes, or `no_rank`.
template <class S> inline constexpr int shape_rank = Number<S> || is_exp<S> ? 1 : no_rank;
template <class X, std::size_t R> inline constexpr int shape_rank<std::array<X, R>> = static_cast<int>(R);
template <class X> inline constexpr int shape_rank<std::vector<X>> = dynamic_rank;

/// A shape is one extent, or a `std::array` or `std::vector` of extents. Each function that takes a shape also has an
/// overload for `{h, w}`.
template <class S>
concept Shape = shape_rank<S> != no_rank;

template <Shape S> Fields shape_of(const S& shape) {
  if constexpr (Number<S> || is_exp<S>) {
    return {count_of(shape)};
  } else {
    return extents_of(shape);
  }
}

} // namespace detail

/// A row-major array that is computed when a program runs. Copies share one node of the graph.
template <class T, int R> class Array : detail::lookup::FindsMath {
  /// An `Exp<T>`, or a row of a nested array.
  using Element = detail::handle_t<T>;

public:
  using value_type = T;

  /// An empty array.
  Array() {
    detail::Fields shape;
    for (int axis = 0; axis < detail::rank_when_empty(R) + detail::depth_of<T>; ++axis)
      shape.append(detail::zeros<std::int64_t>());
    const detail::Nesting levels = detail::nesting_of<T> ^ (detail::Nesting{1} << detail::depth_of<T>);
    fields_ = detail::graph::nest(detail::derived::fill(shape, detail::zeros<detail::leaf_t<T>>(), {}),
                                  levels << detail::rank_when_empty(R));
  }
  /// Converts to a type whose rank, or whose rows' rank, is dynamic.
  template <class U, int Q>
    requires detail::admits<Array, Array<U, Q>>
  Array(const Array<U, Q>& other) : fields_(detail::fields_of(other)) {}
  /// Converts from a dynamic rank, as `as_rank` does.
  template <int Q>
    requires(Q == dynamic_rank && R != dynamic_rank)
  Array(const Array<T, Q>& other, detail::Location location = detail::Location::current())
      : Array(other.template as_rank<R>(location)) {}
  /// A scalar of the graph, such as the fold of a vector or a row without axes, becomes an array of rank 0.
  Array(detail::Trusted /*tag*/, detail::Fields fields) : fields_(std::move(fields)) {
    if constexpr (R <= 0) {
      if (!fields_[0].is_array()) fields_ = detail::derived::fill({}, fields_, {});
    }
  }
  Array(const Array&) = default;
  Array(Array&&) noexcept = default;
  ~Array() = default;

  Array& operator=(const Array&) & = default;
  Array& operator=(Array&&) & noexcept = default;
  template <class X> Array& operator=(const X& /*value*/) && {
    detail::refuse_assignment<X>();
    return *this;
  }
  template <class U>
    requires(!detail::admits<T, U>)
  Array& operator=(const Array<U, R>& /*other*/) & {
    static_assert(detail::never<U>, "espalier: this array has another element type; write es::cast<T>(a)");
    return *this;
  }

  [[nodiscard]] int rank() const { return fields_[0].outer_rank(); }
  [[nodiscard]] Index size() const { return {detail::Trusted{}, {detail::derived::size(fields_[0])}}; }

  [[nodiscard]] Index extent(int axis, detail::Location location = detail::Location::current()) const {
    return {detail::Trusted{},
            {detail::graph::extent(fields_[0], detail::graph::resolve_axis(axis, rank(), {"extent", location}))}};
  }
  [[nodiscard]] Index extent(Axis axis, detail::Location location = detail::Location::current()) const {
    return extent(axis.index, location);
  }

  /// A `std::array` of extents, or a `std::vector` if the rank is known only at run time.
  [[nodiscard]] auto shape() const {
    return detail::indices_of<R>(detail::graph::shape(fields_[0]), static_cast<std::size_t>(rank()));
  }

  /// The same array with the static rank `Q`. Raises `ShapeError` if its rank differs.
  template <int Q> [[nodiscard]] Array<T, Q> as_rank(detail::Location location = detail::Location::current()) const {
    static_assert(R == dynamic_rank || R == Q, "espalier: this array has another rank; write es::reshape(a, shape)");
    detail::graph::require_rank(rank(), Q, {"as_rank", location});
    return {detail::Trusted{}, fields_};
  }

  Element operator[](const Extent& index) const { return (*this)(index); }

  template <class S>
    requires detail::is_selector<S>
  auto operator[](const S& subscript) const {
    return (*this)(subscript);
  }

  template <class... More>
    requires(!(detail::is_selector<More> || ...))
  Element operator()(const Extent& first, const More&... more) const {
    static_assert(R == dynamic_rank || R == 1 + static_cast<int>(sizeof...(More)),
                  "espalier: an array takes one index per axis, as in m(i, j); for a row, write m(i, es::Range{})");
    return at({detail::wrapped(first), detail::wrapped(more)...}, detail::location_of(first));
  }

  /// The part that the subscripts name. An index removes its axis, a `Range` keeps some of it, and `new_axis` adds one.
  template <class... S>
    requires(detail::is_selector<S> || ...)
  auto operator()(const S&... subscripts) const {
    static_assert(R == dynamic_rank || R == (int{!std::is_same_v<S, NewAxis>} + ...),
                  "espalier: an array takes one index or Range per axis; write es::Range{} for a whole axis");
    constexpr int axes = (int{detail::makes_axis<S>} + ...);
    const detail::Selectors selectors{detail::selector_of(subscripts)...};
    const detail::Site site = detail::derived::site_of("subscript", selectors);
    if constexpr (axes == 0) {
      return Element{detail::Trusted{}, detail::derived::element_named(fields_, selectors, site)};
    } else {
      return Array<T, axes>{detail::Trusted{}, detail::derived::part(fields_, selectors, site)};
    }
  }

  /// The same for a number of subscripts that is known only at run time.
  template <std::same_as<Subscript> S>
  Array<T> operator()(const std::vector<S>& subscripts, detail::Location location = detail::Location::current()) const {
    return {detail::Trusted{},
            detail::derived::part(fields_, detail::selectors_of(subscripts), {"subscript", location})};
  }

  /// The one element of an array of rank 0.
  Element operator()(detail::Location location = detail::Location::current()) const
    requires(R <= 0)
  {
    return at({}, location);
  }

  /// The element at a `std::array` or `std::vector` of indices.
  template <detail::Shape S>
    requires(!std::is_convertible_v<S, Extent> && !std::is_same_v<S, std::vector<Subscript>>)
  Element operator()(const S& indices, detail::Location location = detail::Location::current()) const {
    return at(detail::extents_of(indices, detail::wrapped), location);
  }

  template <class U>
    requires std::is_same_v<U, bool>
  explicit operator U() const {
    static_assert(
        detail::never<U>,
        "espalier: an Array cannot steer a C++ if, while or ?:; write es::cond(mask, a, b), or es::run(es::all(mask))");
    return {};
  }

private:
  template <class X> friend const detail::Fields& detail::fields_of(const X& x);

  [[nodiscard]] Element at(const detail::Fields& indices, detail::Location location) const {
    const detail::Site site{"subscript", location};
    detail::graph::require_rank(rank(), static_cast<int>(indices.size()), site);
    return {detail::Trusted{}, detail::graph::subscript(fields_, indices, site)};
  }

  detail::Fields fields_;
};

namespace detail {

template <class T, int R> int axis_in(const Array<T, R>& array, Axis axis, Site site) {
  return graph::resolve_axis(axis.index, array.rank(), site);
}

template <class T> constexpr void require_flat() {
  static_assert(!is_array<T>, "espalier: the elements of this array are rows; write es::map(rows, f) to work on each, "
                              "or es::stack(rows) for a matrix");
}

template <class T, int R> void require_vector(const Array<T, R>& array, Site site) {
  static_assert(R == 1 || R == dynamic_rank,
                "espalier: this operation takes a Vector; write es::flatten(a), or es::rows(m) to act on rows");
  graph::require_rank(array.rank(), 1, site);
}

template <class K> constexpr void require_indices() {
  static_assert(Integer<K>, "espalier: indices must be integers; write es::cast<std::int64_t>(indices)");
}

/// Checks that `K` is an index into an array of rank `R`, or a tuple of indices for its leading axes. Returns the rank
/// of what it names.
template <class K, int R> constexpr int rank_after_indices() {
  if constexpr (is_tuple<K>) {
    []<class... X>(std::tuple<X...>*) { (require_indices<X>(), ...); }(static_cast<K*>(nullptr));
    constexpr int count = static_cast<int>(std::tuple_size_v<K>);
    static_assert(R == dynamic_rank || count <= R, "espalier: a tuple of indices has at most one member per axis");
    return R >= count ? R - count : dynamic_rank;
  } else {
    require_indices<K>();
    return without_axis(R);
  }
}

} // namespace detail
} // namespace espalier
