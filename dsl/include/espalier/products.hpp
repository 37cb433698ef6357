// Sums of products: `inner_product`, `matmul` and `einsum`.
#pragma once

#include <espalier/control.hpp>
#include <espalier/fold.hpp>

namespace espalier {
namespace detail {

constexpr bool can_be_factor(int rank) { return rank == 1 || rank == 2 || rank == dynamic_rank; }
/// The rank of the array of elementwise products that a matrix product folds. The shared axis counts once, and so does
/// each batch axis.
constexpr int rank_of_products(int a, int b) {
  if (a == dynamic_rank || b == dynamic_rank) return dynamic_rank;
  return (a > b ? a : b) + (a > 1 && b > 1 ? 1 : 0);
}

} // namespace detail

/// Combines each row of `a` with each row of `b`: m×k and n×k give m×n. A vector is one row, and adds no axis.
template <class T, int R, class U, int Q, class Init, class Plus, class Times>
auto inner_product(const Array<T, R>& a, const Array<U, Q>& b, const Init& init, Plus plus, Times times,
                   detail::Location at = detail::Location::current()) {
  static_assert(detail::can_be_factor(R) && detail::can_be_factor(Q),
                "espalier: inner_product takes vectors and matrices; write es::reshape(a, {m, k})");
  using V = detail::total_t<detail::element_t<detail::result_t<Times, Exp<T>, Exp<U>>>, Init>;
  const detail::Site site{"inner_product", at};
  const auto multiply = [&](const detail::Fields& both) {
    return detail::erase_as<Exp<V>>(detail::call_on<Exp<T>, Exp<U>>(times, both));
  };
  return detail::folded_t<V, detail::rank_of_products(R, Q)>{
      detail::Trusted{},
      detail::derived::inner_product(detail::fields_of(a), detail::fields_of(b), detail::erase_as<Exp<V>>(init),
                                     detail::Combine<V, Plus>{plus, site}, multiply, site)};
}

/// m×k times k×n gives m×n. Either side may be a vector. Axes before the last two are a batch, and are broadcast.
template <class T, int R, class U, int Q>
auto matmul(const Array<T, R>& a, const Array<U, Q>& b, detail::Location at = detail::Location::current()) {
  static_assert(R != 0 && Q != 0, "espalier: matmul takes arrays with at least one axis; to scale, write a() * b");
  using V = detail::widened_t<detail::meet_t<Exp<T>, Exp<U>>>;
  detail::require_elements<detail::Takes::number, V>();
  return detail::folded_t<V, detail::rank_of_products(R, Q)>{
      detail::Trusted{},
      detail::derived::matmul(detail::fields_of(a), detail::fields_of(b), detail::domain_of<V>(), {"matmul", at})};
}

/// NumPy's `einsum`, as in `einsum("bij,bjk->bik", a, b)`. It sums the product of the operands over each axis whose
/// letter the output lacks.
template <class A, class... More> auto einsum(const detail::FormatString& axes, const A& a, const More&... more) {
  if constexpr (detail::is_array<A> && (detail::is_array<More> && ...)) {
    using V = detail::widened_t<detail::meet_t<A, More...>>;
    detail::require_elements<detail::Takes::number, V>();
    return Array<V>{detail::Trusted{},
                    detail::derived::einsum(axes.text, {&detail::fields_of(a), &detail::fields_of(more)...},
                                            detail::domain_of<V>(), {"einsum", axes.location})};
  } else {
    static_assert(detail::never<A>, "espalier: einsum takes its string and then arrays; plain data needs "
                                    "es::borrow(data, {h, w}), and a scalar can multiply the result");
  }
}

} // namespace espalier
