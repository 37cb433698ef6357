// Operations that keep some elements or rows of a vector, in order. Work O(n), depth O(log n).
#pragma once

#include <espalier/elementwise.hpp>
#include <espalier/operators.hpp>

namespace espalier {
namespace detail {

template <class T, int R, class M, int Q> Vector<T> compact(const Array<T, R>& v, const Array<M, Q>& mask, Site site) {
  require_elements<Takes::boolean, M>();
  require_vector(v, site);
  require_vector(mask, site);
  return {Trusted{}, derived::compact(v.fields(), mask.fields()[0], site)};
}

} // namespace detail

template <class T, int R, class M, int Q>
Vector<T> compact(const Array<T, R>& v, const Array<M, Q>& mask, detail::Location at = detail::Location::current()) {
  return detail::compact(v, mask, {"compact", at});
}

template <class T, int R, class F>
Vector<T> filter(const Array<T, R>& v, F keep, detail::Location at = detail::Location::current()) {
  return detail::compact(v, detail::zip_with({"filter", at}, keep, v), {"filter", at});
}

/// The positions at which `mask` is true.
template <class M, int R>
Vector<std::int64_t> where(const Array<M, R>& mask, detail::Location at = detail::Location::current()) {
  return detail::compact(iota(mask.size(), at), mask, {"where", at});
}

/// The elements that `keep` accepts, and the rest.
template <class T, int R, class F>
std::tuple<Vector<T>, Vector<T>> partition(const Array<T, R>& v, F keep,
                                           detail::Location at = detail::Location::current()) {
  const detail::Site site{"partition", at};
  const auto mask = detail::zip_with(site, keep, v);
  return {detail::compact(v, mask, site), detail::compact(v, !mask, site)};
}

} // namespace espalier
