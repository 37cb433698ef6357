// Derivatives of any program. `x` is a floating scalar, an array, a nested array, or a tuple or struct of these. A
// derivative has the type and the shape of what it is taken by, with 0 for members that are not floating.
#pragma once

#include <espalier/detail/builtin.hpp>
#include <espalier/detail/derivatives.hpp>

namespace espalier {
namespace detail {

template <class T> inline constexpr bool has_floating = std::is_floating_point_v<real_t<T>>;
template <class T> inline constexpr bool has_floating<Exp<T>> = has_floating<T>;
template <class T, int R> inline constexpr bool has_floating<Array<T, R>> = has_floating<T>;
template <class... X> inline constexpr bool has_floating<std::tuple<X...>> = (has_floating<std::decay_t<X>> || ...);
template <Struct T> inline constexpr bool has_floating<T> = has_floating<as_tuple_t<T>>;

/// The type in which a function that is differentiated takes `x`.
template <class X> struct Differentiable {
  static_assert(is_stageable<X>, "espalier: a derivative is taken by a number, an expression or a std::tuple of them; "
                                 "plain data needs es::use(data) or es::borrow(data)");
  static_assert(!is_stageable<X> || has_floating<staged_t<X>>,
                "espalier: a derivative is taken by floating numbers, and not by integers; write 1.0 for 1, or "
                "es::cast<double>(x)");
  using type = staged_t<X>;
};
template <class X> using differentiable_t = typename Differentiable<X>::type;
template <class F, class X> using staged_result_t = staged_t<result_t<F, differentiable_t<X>>>;

template <class X, class F> auto erased_function(F& function) {
  return [&function](const Fields& x) { return erase(call_on<differentiable_t<X>>(function, x)); };
}

template <class X, class F> auto value_and_grad(const X& x, F& f, Site site) {
  using Y = staged_result_t<F, X>;
  static_assert(is_exp<Y> && std::is_floating_point_v<element_t<Y>>,
                "espalier: a gradient is that of one float or double; write es::sum of an array, or use es::vjp or "
                "es::jacobian");
  const Fields one{graph::constant(type_of<element_t<Y>>(), to_bits(element_t<Y>{1}))};
  return typed<std::tuple<Y, differentiable_t<X>>>(derivatives::vjp(erase(x), one, erased_function<X>(f), site));
}

template <class T, int R, class F> Matrix<T> jacobian(const Array<T, R>& x, F& f, bool is_square, Site site) {
  using Y = staged_result_t<F, Array<T, R>>;
  static_assert(
      std::is_floating_point_v<T> && ranks_agree(R, 1) && are_alike<Y, Vector<T>>,
      "espalier: this takes a vector of float or double, and a Jacobian's function gives one of the same type; "
      "write es::flatten(a), or use es::grad or es::vjp");
  return {Trusted{}, {derivatives::jacobian(fields_of(x)[0], erased_function<Array<T, R>>(f), is_square, site)}};
}

} // namespace detail

/// `f(x)`, which is a floating scalar, and its gradient.
template <class X, class F> auto value_and_grad(const X& x, F f, detail::Location at = detail::Location::current()) {
  return detail::value_and_grad(x, f, {"value_and_grad", at});
}

template <class X, class F> auto grad(const X& x, F f, detail::Location at = detail::Location::current()) {
  return std::get<1>(detail::value_and_grad(x, f, {"grad", at}));
}

/// `f(x)`, and its derivative in the direction `dx`, by forward mode.
template <class X, class D, class F>
auto jvp(const X& x, const D& dx, F f, detail::Location at = detail::Location::current()) {
  using Y = detail::staged_result_t<F, X>;
  return detail::typed<std::tuple<Y, Y>>(detail::derivatives::jvp(
      detail::erase(x), detail::erase_as<detail::differentiable_t<X>>(dx), detail::erased_function<X>(f), {"jvp", at}));
}

/// `f(x)`, and the gradient of its dot product with `dy`, by reverse mode.
template <class X, class D, class F>
auto vjp(const X& x, const D& dy, F f, detail::Location at = detail::Location::current()) {
  using Y = detail::staged_result_t<F, X>;
  return detail::typed<std::tuple<Y, detail::differentiable_t<X>>>(
      detail::derivatives::vjp(detail::erase(x), detail::erase_as<Y>(dy), detail::erased_function<X>(f), {"vjp", at}));
}

/// Row `i` is the gradient of result `i`.
template <class T, int R, class F>
Matrix<T> jacobian(const Array<T, R>& x, F f, detail::Location at = detail::Location::current()) {
  return detail::jacobian(x, f, /*is_square=*/false, {"jacobian", at});
}

template <class T, int R, class F>
Matrix<T> hessian(const Array<T, R>& x, F f, detail::Location at = detail::Location::current()) {
  const auto gradient = [&](const Array<T, R>& point) {
    return std::get<1>(detail::value_and_grad(point, f, {"hessian", at}));
  };
  return detail::jacobian(x, gradient, /*is_square=*/true, {"hessian", at});
}

/// `x`, as a constant for all derivatives.
template <class X> detail::staged_t<X> stop_gradient(const X& x) {
  return detail::typed<detail::staged_t<X>>(detail::derivatives::stop_gradient(detail::erase(x)));
}

/// `f(x)`, whose tangent is `forward(x, dx)`, and which gives `x` the cotangent `reverse(x, dy)`.
template <class X, class F, class Forward, class Reverse>
auto with_derivative(const X& x, F f, Forward forward, Reverse reverse,
                     detail::Location at = detail::Location::current()) {
  using A = detail::differentiable_t<X>;
  using Y = detail::staged_result_t<F, X>;
  const auto tangent = [&](const detail::Fields& both) {
    return detail::erase_as<Y>(detail::call_on<A, A>(forward, both));
  };
  const auto cotangent = [&](const detail::Fields& both) {
    return detail::erase_as<A>(detail::call_on<A, Y>(reverse, both));
  };
  return detail::typed<Y>(detail::derivatives::with_derivative(detail::erase(x), detail::erased_function<X>(f), tangent,
                                                               cotangent, {"with_derivative", at}));
}

} // namespace espalier
