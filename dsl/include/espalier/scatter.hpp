// Operations that write to chosen positions on axis 0 of a copy of the destination. The values are elements, rows
// or one scalar. The copy is free where nothing else needs the destination.
#pragma once

#include <espalier/fold.hpp>

namespace espalier {
namespace detail {

/// Stands for a missing operator: one of the colliding values wins.
struct Overwrite {};

template <class T, int R, class X, class F>
Array<T, R> scatter(const Array<T, R>& destination, const Value& indices, const X& values, const Fields& mask, F op,
                    Site site) {
  using U = leaf_t<T>;
  Fields fields;
  if constexpr (is_array<X> && is_array<element_t<X>>) {
    static_assert(std::is_same_v<leaf_t<element_t<X>>, U>,
                  "espalier: these rows have another element type than the destination; write es::cast<T>(x)");
    fields = fields_of(values);
  } else {
    fields = erase_as<shaped_t<U, rank_of<X>>>(values);
  }
  if constexpr (std::is_same_v<F, Overwrite>) {
    return {Trusted{}, derived::scatter(fields_of(destination), indices, fields, mask, nullptr, site)};
  } else {
    const Combine<U, F> combine{op, site};
    const Combiner combiner = combine;
    return {Trusted{}, derived::scatter(fields_of(destination), indices, fields, mask, &combiner, site)};
  }
}

} // namespace detail

/// `op(old, new)` must be associative and commutative. Without it, one of the colliding values wins, with all its
/// fields.
template <class T, int R, class K, int Q, class X, class F = detail::Overwrite>
Array<T, R> scatter(const Array<T, R>& destination, const Array<K, Q>& indices, const X& values, F op = {},
                    detail::Location at = detail::Location::current()) {
  detail::require_indices<K>();
  return detail::scatter(destination, detail::fields_of(indices)[0], values, {}, op, {"scatter", at});
}

/// Skips the positions where `mask` is false. Their indices may be out of bounds.
template <class T, int R, class K, int Q, class X, class M, class F = detail::Overwrite>
Array<T, R> scatter_if(const Array<T, R>& destination, const Array<K, Q>& indices, const X& values, const M& mask,
                       F op = {}, detail::Location at = detail::Location::current()) {
  detail::require_indices<K>();
  detail::require_elements<detail::Takes::boolean, detail::element_t<M>>();
  detail::require_one_rank<Array<K, Q>, M>();
  return detail::scatter(destination, detail::fields_of(indices)[0], values, detail::erase(mask), op,
                         {"scatter_if", at});
}

/// `a` with one element or row replaced.
template <class T, int R, class X> Array<T, R> update(const Array<T, R>& a, const Extent& index, const X& value) {
  return detail::scatter(a, detail::wrapped(index), value, {}, detail::Overwrite{},
                         {"update", detail::location_of(index)});
}

/// The vector of `n` elements that has `values` at `indices`, and `zero` elsewhere.
template <class Z, class K, int Q, class X>
auto sparse_to_dense(const Extent& n, const Z& zero, const Array<K, Q>& indices, const X& values) {
  detail::require_indices<K>();
  using T = detail::meet_t<X, Z>;
  const detail::Site site{"sparse_to_dense", detail::location_of(n)};
  const Vector<T> zeros{detail::Trusted{},
                        detail::derived::fill({detail::count_of(n)}, detail::erase_as<Exp<T>>(zero), site)};
  return detail::scatter(zeros, detail::fields_of(indices)[0], values, {}, detail::Overwrite{}, site);
}

/// How often each integer in [0, `bins`) occurs in `keys`.
template <class K, int R> Vector<std::int64_t> histogram(const Array<K, R>& keys, const Extent& bins) {
  detail::require_indices<K>();
  return {detail::Trusted{}, detail::derived::histogram(detail::fields_of(keys)[0], detail::count_of(bins),
                                                        {"histogram", detail::location_of(bins)})};
}

} // namespace espalier
