// Operations that move elements without changing them. They act on axis 0 unless given another.
#pragma once

#include <espalier/make.hpp>

namespace espalier {
namespace detail {

/// `begin` or `end` may be null, for the start or the end of the axis. A negative C++ number is refused as the last
/// bound that is given.
template <class T, int R>
Array<T, R> slice(const char* name, const Array<T, R>& a, const Bound* begin, const Bound* end, Axis axis) {
  const Site site{name, erased(begin != nullptr ? *begin : *end).location};
  const int along = axis_in(a, axis, site);
  const Fields& array = fields_of(a);
  if (begin == nullptr)
    return {Trusted{}, derived::take(array, derived::bound_on(array, along, erased(*end), true, site), along, site)};
  const Value first = derived::bound_on(array, along, erased(*begin), end == nullptr, site);
  const Value last =
      end != nullptr ? derived::bound_on(array, along, erased(*end), true, site) : graph::extent(array[0], along);
  return {Trusted{}, derived::slice(array, first, last, along, site)};
}

template <int Q, class T, int R> Array<T, Q> reshape(const Array<T, R>& a, const Fields& shape, Site site) {
  require_flat<T>();
  return {Trusted{}, graph::reshape(fields_of(a), shape, site)};
}

template <int Q, class T, int R, class F>
Array<T, Q> backpermute(const Array<T, R>& a, const Fields& shape, F& source, Site site) {
  require_flat<T>();
  const auto indices = [&](const Fields& at) {
    const auto index = call_at<Q>(source, at, at.size());
    using X = std::decay_t<decltype(index)>;
    if constexpr (Shape<X>) {
      static_assert(ranks_agree(shape_rank<X>, R),
                    "espalier: backpermute's function gives one index per axis of the source, as std::tuple{i, j}");
      return shape_of(index);
    } else {
      static_assert(ranks_agree(field_count<X>, R),
                    "espalier: backpermute's function gives one index per axis of the source, as std::tuple{i, j}");
      return erase(index);
    }
  };
  return {Trusted{}, derived::backpermute(fields_of(a), shape, indices, site)};
}

} // namespace detail

/// Adds an axis of `n` copies.
template <class T, int R>
Array<T, detail::add_ranks(R, 1)> replicate(const Array<T, R>& a, const Extent& n, Axis axis = {}) {
  const detail::Site site{"replicate", detail::location_of(n)};
  return {detail::Trusted{},
          detail::derived::replicate(detail::fields_of(a), detail::count_of(n),
                                     detail::graph::resolve_axis(axis.index, a.rank() + 1, site), site)};
}

/// The vector of `n` copies of a scalar.
template <class X>
  requires detail::is_scalar<X>
Vector<detail::element_t<X>> replicate(const X& value, const Extent& n) {
  return {detail::Trusted{},
          detail::derived::fill({detail::count_of(n)}, detail::erase(value), {"replicate", detail::location_of(n)})};
}

/// The same elements in another shape of the same size.
template <class T, int R, detail::Shape S>
auto reshape(const Array<T, R>& a, const S& shape, detail::Location at = detail::Location::current()) {
  return detail::reshape<detail::shape_rank<S>>(a, detail::shape_of(shape), {"reshape", at});
}
template <class T, int R, std::size_t Q>
auto reshape(const Array<T, R>& a, const Extent (&shape)[Q], detail::Location at = detail::Location::current()) {
  return detail::reshape<Q>(a, detail::extents_of(shape), {"reshape", at});
}

template <class T, int R> Vector<T> flatten(const Array<T, R>& a, detail::Location at = detail::Location::current()) {
  return detail::reshape<1>(a, detail::fields_of(a.size()), {"flatten", at});
}

/// Reverses the order of the axes.
template <class T, int R>
Array<T, R> transpose(const Array<T, R>& a, detail::Location at = detail::Location::current()) {
  detail::require_flat<T>();
  static_assert(R != 1, "espalier: transpose takes a matrix; for a column, write v(es::Range{}, es::new_axis)");
  return {detail::Trusted{}, detail::derived::transpose(detail::fields_of(a), {"transpose", at})};
}

/// Axis `k` of the result is axis `order[k]` of `a`.
template <class T, int R>
Array<T, R> transpose(const Array<T, R>& a, const std::vector<int>& order,
                      detail::Location at = detail::Location::current()) {
  detail::require_flat<T>();
  return {detail::Trusted{}, detail::derived::transpose(detail::fields_of(a), order, {"transpose", at})};
}

template <class T, int R>
Array<T, R> reverse(const Array<T, R>& a, Axis axis = {}, detail::Location at = detail::Location::current()) {
  const detail::Site site{"reverse", at};
  return {detail::Trusted{}, detail::derived::reverse(detail::fields_of(a), detail::axis_in(a, axis, site), site)};
}

/// Moves each element `shift` places toward higher indices, wrapping around.
template <class T, int R> Array<T, R> rotate(const Array<T, R>& a, const Extent& shift, Axis axis = {}) {
  const detail::Site site{"rotate", detail::location_of(shift)};
  return {detail::Trusted{},
          detail::derived::rotate(detail::fields_of(a), detail::count_of(shift), detail::axis_in(a, axis, site), site)};
}

// These three clamp their bounds to the extent. But a negative C++ number as `end` or `n` raises `ShapeError`, unless
// the axis is empty.
template <class T, int R>
Array<T, R> slice(const Array<T, R>& a, const Bound& begin, const Bound& end, Axis axis = {}) {
  return detail::slice("slice", a, &begin, &end, axis);
}
template <class T, int R> Array<T, R> take(const Array<T, R>& a, const Bound& n, Axis axis = {}) {
  return detail::slice("take", a, nullptr, &n, axis);
}
template <class T, int R> Array<T, R> drop(const Array<T, R>& a, const Bound& n, Axis axis = {}) {
  return detail::slice("drop", a, &n, nullptr, axis);
}

template <class T, int R, class U, int Q>
auto concat(const Array<T, R>& a, const Array<U, Q>& b, Axis axis = {},
            detail::Location at = detail::Location::current()) {
  using Result = Array<detail::meet_t<Array<T, R>, Array<U, Q>>, std::max(R, Q)>;
  const detail::Site site{"concat", at};
  return Result{detail::Trusted{}, detail::derived::concat(detail::erase_as<Result>(a), detail::erase_as<Result>(b),
                                                           detail::axis_in(a, axis, site), site)};
}

/// The elements or rows of `a` at `indices`, in the shape of `indices`. A tuple of indices names a position on
/// the leading axes.
template <class T, int R, class K, int Q>
auto gather(const Array<T, R>& a, const Array<K, Q>& indices, detail::Location at = detail::Location::current()) {
  return Array<T, detail::add_ranks(detail::rank_after_indices<K, R>(), Q)>{
      detail::Trusted{}, detail::derived::gather(detail::fields_of(a), detail::fields_of(indices), {"gather", at})};
}

/// As `gather`, with `fallback` where an index is outside.
template <class T, int R, class K, int Q, class X>
auto gather_or(const Array<T, R>& a, const Array<K, Q>& indices, const X& fallback,
               detail::Location at = detail::Location::current()) {
  const detail::Site site{"gather_or", at};
  const detail::Fields outside = detail::graph::as_row(detail::erase_as<detail::handle_t<T>>(fallback), site);
  return Array<T, detail::add_ranks(detail::rank_after_indices<K, R>(), Q)>{
      detail::Trusted{}, detail::derived::gather_or(detail::fields_of(a), detail::fields_of(indices), outside, site)};
}

/// One element of a vector, or `fallback` if the index is outside.
template <class T, int R, class K, class X>
  requires std::is_same_v<detail::handle_t<T>, Exp<T>>
Exp<T> gather_or(const Array<T, R>& a, const Exp<K>& index, const X& fallback,
                 detail::Location at = detail::Location::current()) {
  detail::require_indices<K>();
  detail::require_vector(a, {"gather_or", at});
  return {detail::Trusted{}, detail::derived::gather_or(detail::fields_of(a), detail::fields_of(index),
                                                        detail::erase_as<Exp<T>>(fallback), {"gather_or", at})};
}

template <class T, int R, class K, int Q>
Array<T, R> select_rows(const Array<T, R>& a, const Array<K, Q>& indices,
                        detail::Location at = detail::Location::current()) {
  detail::require_indices<K>();
  detail::require_vector(indices, {"select_rows", at});
  return {detail::Trusted{},
          detail::derived::gather(detail::fields_of(a), detail::fields_of(indices), {"select_rows", at})};
}

/// The array of `a` at `source(i, j, ...)`, which gives an index or a `std::tuple` of them.
template <class T, int R, detail::Shape S, class F>
auto backpermute(const Array<T, R>& a, const S& shape, F source, detail::Location at = detail::Location::current()) {
  return detail::backpermute<detail::shape_rank<S>>(a, detail::shape_of(shape), source, {"backpermute", at});
}
template <class T, int R, std::size_t Q, class F>
auto backpermute(const Array<T, R>& a, const Extent (&shape)[Q], F source,
                 detail::Location at = detail::Location::current()) {
  return detail::backpermute<Q>(a, detail::extents_of(shape), source, {"backpermute", at});
}

} // namespace espalier
