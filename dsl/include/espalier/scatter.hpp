// Operations that write to chosen positions of a copy of the destination. An index names a position on axis 0, and a
// tuple of indices one on the leading axes. The values are elements, rows or one scalar. The copy is free where nothing
// else needs the destination.
#pragma once

#include <espalier/fold.hpp>

namespace espalier {
namespace detail {

/// Stands for a missing operator: one of the colliding values wins.
struct Overwrite {};

/// The fields of `values`, for a destination whose elements have the type `T`.
template <class T, class X> Fields erase_values(const X& values) {
  if constexpr (is_array<X> && is_array<element_t<X>>) {
    static_assert(std::is_same_v<leaf_t<element_t<X>>, leaf_t<T>>,
                  "espalier: these rows have another element type than the destination; write es::cast<T>(x)");
    return fields_of(values);
  } else {
    return erase_as<shaped_t<leaf_t<T>, rank_of<X>>>(values);
  }
}

template <class T, int R, class K, int Q, class X, class F>
Array<T, R> scatter(const Array<T, R>& destination, const Array<K, Q>& indices, const X& values, const Fields& mask,
                    F op, Site site) {
  rank_after_indices<K, R>();
  if constexpr (is_tuple<K>) require_flat<T>();
  const Fields fields = erase_values<T>(values);
  if constexpr (std::is_same_v<F, Overwrite>) {
    return {Trusted{}, derived::scatter_at(fields_of(destination), fields_of(indices), fields, mask, nullptr, site)};
  } else {
    const Combine<leaf_t<T>, F> combine{op, site};
    const Combiner combiner = combine;
    return {Trusted{}, derived::scatter_at(fields_of(destination), fields_of(indices), fields, mask, &combiner, site)};
  }
}

template <class T, class X> Fields erase_part(const X& value) {
  require_flat<T>();
  return erase_as<shaped_t<T, rank_of<X>>>(value);
}

} // namespace detail

/// `op(old, new)` must be associative and commutative. Without it, one of the colliding values wins, with all its
/// fields.
template <class T, int R, class K, int Q, class X, class F = detail::Overwrite>
Array<T, R> scatter(const Array<T, R>& destination, const Array<K, Q>& indices, const X& values, F op = {},
                    detail::Location at = detail::Location::current()) {
  return detail::scatter(destination, indices, values, {}, op, {"scatter", at});
}

/// Skips the positions where `mask` is false. Their indices may be out of bounds.
template <class T, int R, class K, int Q, class X, class M, class F = detail::Overwrite>
Array<T, R> scatter_if(const Array<T, R>& destination, const Array<K, Q>& indices, const X& values, const M& mask,
                       F op = {}, detail::Location at = detail::Location::current()) {
  detail::require_elements<detail::Takes::boolean, detail::element_t<M>>();
  detail::require_one_rank<Array<K, Q>, M>();
  return detail::scatter(destination, indices, values, detail::erase(mask), op, {"scatter_if", at});
}

/// `a` with one element or row replaced.
template <class T, int R, class X> Array<T, R> update(const Array<T, R>& a, const Extent& index, const X& value) {
  return {detail::Trusted{},
          detail::derived::update(detail::fields_of(a), detail::wrapped(index), detail::erase_values<T>(value),
                                  {"update", detail::location_of(index)})};
}

/// `a` with the part that `{i, Range{j}, ...}` names replaced by a scalar, or by an array that is broadcast to it.
template <class T, int R, class X>
Array<T, R> update(const Array<T, R>& a, std::initializer_list<Subscript> subscripts, const X& value,
                   detail::Location at = detail::Location::current()) {
  return {detail::Trusted{}, detail::derived::update_part(detail::fields_of(a), detail::selectors_of(subscripts),
                                                          detail::erase_part<T>(value), {"update", at})};
}
/// The same with a `std::vector` or `std::array` of indices or of `Subscript`s.
template <class T, int R, detail::Shape S, class X>
  requires(!std::is_convertible_v<S, Extent>)
Array<T, R> update(const Array<T, R>& a, const S& subscripts, const X& value,
                   detail::Location at = detail::Location::current()) {
  return {detail::Trusted{}, detail::derived::update_part(detail::fields_of(a), detail::selectors_of(subscripts),
                                                          detail::erase_part<T>(value), {"update", at})};
}
/// The same with a `Range` or a `from_end` on axis 0, and any other axes whole.
template <class T, int R, class S, class X>
  requires(std::is_same_v<S, Range> || std::is_same_v<S, Bound>)
Array<T, R> update(const Array<T, R>& a, const S& first, const X& value,
                   detail::Location at = detail::Location::current()) {
  return {detail::Trusted{}, detail::derived::update_on_first_axis(detail::fields_of(a), detail::selector_of(first),
                                                                   detail::erase_part<T>(value), {"update", at})};
}

/// The vector of `n` elements that has `values` at `indices`, and `zero` elsewhere.
template <class Z, class K, int Q, class X>
auto sparse_to_dense(const Extent& n, const Z& zero, const Array<K, Q>& indices, const X& values) {
  detail::require_indices<K>();
  using T = detail::meet_t<X, Z>;
  const detail::Site site{"sparse_to_dense", detail::location_of(n)};
  const Vector<T> zeros{detail::Trusted{},
                        detail::derived::fill({detail::count_of(n)}, detail::erase_as<Exp<T>>(zero), site)};
  return detail::scatter(zeros, indices, values, {}, detail::Overwrite{}, site);
}

/// How often each integer in [0, `bins`) occurs in `keys`.
template <class K, int R> Vector<std::int64_t> histogram(const Array<K, R>& keys, const Extent& bins) {
  detail::require_indices<K>();
  return {detail::Trusted{}, detail::derived::histogram(detail::fields_of(keys)[0], detail::count_of(bins),
                                                        {"histogram", detail::location_of(bins)})};
}

} // namespace espalier
