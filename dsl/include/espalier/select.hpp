// Operations that keep some elements or rows of a vector, in order, with O(n) work at depth O(log n). Given a matrix,
// they keep some elements of each row.
#pragma once

#include <espalier/nested.hpp>

namespace espalier {
namespace detail {

/// An operand of dynamic rank is taken to have the other operand's rank. If both are dynamic, they must be vectors.
template <class T, int R, int Q = R>
using selected_t = std::conditional_t<R == 2 || Q == 2, Vector<Vector<T>>, Vector<T>>;

template <class T, int R, class M, int Q>
selected_t<T, R, Q> compact(const Array<T, R>& v, const Array<M, Q>& mask, Site site) {
  require_elements<Takes::boolean, M>();
  require_one_rank<Array<T, R>, Array<M, Q>>();
  if constexpr (R == 2 || Q == 2) {
    graph::require_rank(v.rank(), 2, site);
    graph::require_rank(mask.rank(), 2, site);
    const auto each = [&](const Vector<T>& row, const Vector<M>& keep) { return detail::compact(row, keep, site); };
    return detail::zip_with(site, each, rows(v.template as_rank<2>()), rows(mask.template as_rank<2>()));
  } else {
    if constexpr (R == dynamic_rank && Q == dynamic_rank) derived::require_selectable(v.rank(), site);
    require_vector(v, site);
    require_vector(mask, site);
    return {Trusted{}, derived::compact(fields_of(v), fields_of(mask)[0], site)};
  }
}

} // namespace detail

template <class T, int R, class M, int Q>
detail::selected_t<T, R, Q> compact(const Array<T, R>& v, const Array<M, Q>& mask,
                                    detail::Location at = detail::Location::current()) {
  return detail::compact(v, mask, {"compact", at});
}

template <class T, int R, class F>
detail::selected_t<T, R> filter(const Array<T, R>& v, F keep, detail::Location at = detail::Location::current()) {
  return detail::compact(v, detail::zip_with({"filter", at}, keep, v), {"filter", at});
}

/// The positions at which `mask` is true.
template <class M, int R> auto where(const Array<M, R>& mask, detail::Location at = detail::Location::current()) {
  if constexpr (R == 2) {
    const auto column = [](const Index& /*i*/, const Index& j) { return j; };
    return detail::compact(generate(mask.shape(), column, at), mask, {"where", at});
  } else {
    if constexpr (R == dynamic_rank) detail::derived::require_selectable(mask.rank(), {"where", at});
    return detail::compact(iota(mask.size(), at), mask, {"where", at});
  }
}

/// The elements that `keep` accepts, and the rest.
template <class T, int R, class F>
auto partition(const Array<T, R>& v, F keep, detail::Location at = detail::Location::current()) {
  const detail::Site site{"partition", at};
  const auto mask = detail::zip_with(site, keep, v);
  return std::tuple{detail::compact(v, mask, site), detail::compact(v, !mask, site)};
}

} // namespace espalier
