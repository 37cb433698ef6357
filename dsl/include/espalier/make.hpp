// Operations that make arrays. A shape is one extent, `{h, w}`, or a `std::array` or `std::vector` of extents.
#pragma once

#include <espalier/array.hpp>

namespace espalier {
namespace detail {

/// Gives an `Index` for each member of a pack. It is a struct because with an alias, nvcc drops the pack before
/// expanding it.
template <std::size_t> struct IndexOn {
  using type = Index;
};

/// Calls `function` with `rank` indices, then with one argument of each type `More`.
template <int R, class... More, class F> auto call_at(F& function, const Fields& fields, std::size_t rank) {
  if constexpr (R == dynamic_rank) {
    return call(function, indices_of<R>(fields, rank), typed<More>(fields, rank)...);
  } else {
    return [&]<std::size_t... K>(std::index_sequence<K...>) {
      return call_on<typename IndexOn<K>::type..., More...>(function, fields);
    }(std::make_index_sequence<static_cast<std::size_t>(R)>{});
  }
}

template <int R, class F> auto generate(const Fields& shape, F& function, Site site) {
  const auto body = [&](const Fields& at) { return erase(call_at<R>(function, at, at.size())); };
  return typed<stacked_t<decltype(call_at<R>(function, shape, 0)), R>>(graph::generate(shape, body, site));
}

template <class T, int R> Array<T, R> random(bool normal, const Fields& shape, const Extent& seed, Site site) {
  static_assert(std::is_floating_point_v<T>,
                "espalier: random numbers are float or double; scale them, then write es::cast<T>(x)");
  return {Trusted{},
          (normal ? derived::random_normal : derived::random_uniform)(shape, wrapped(seed), type_of<T>(), site)};
}

} // namespace detail

/// The array of `function(i, j, ...)`. With a `std::vector` as the shape, it receives one `std::vector<Index>`.
template <detail::Shape S, class F>
auto generate(const S& shape, F function, detail::Location at = detail::Location::current()) {
  return detail::generate<detail::shape_rank<S>>(detail::shape_of(shape), function, {"generate", at});
}
template <std::size_t R, class F>
auto generate(const Extent (&shape)[R], F function, detail::Location at = detail::Location::current()) {
  return detail::generate<R>(detail::extents_of(shape), function, {"generate", at});
}

template <detail::Shape S, class X>
auto fill(const S& shape, const X& value, detail::Location at = detail::Location::current()) {
  return detail::typed<detail::stacked_t<X, detail::shape_rank<S>>>(
      detail::derived::fill(detail::shape_of(shape), detail::erase(value), {"fill", at}));
}
template <std::size_t R, class X>
auto fill(const Extent (&shape)[R], const X& value, detail::Location at = detail::Location::current()) {
  return detail::typed<detail::stacked_t<X, R>>(
      detail::derived::fill(detail::extents_of(shape), detail::erase(value), {"fill", at}));
}

/// 0, 1, 2, ... in row-major order.
template <class T = std::int64_t, detail::Shape S>
Array<detail::element_t<T>, detail::shape_rank<S>> iota(const S& shape,
                                                        detail::Location at = detail::Location::current()) {
  return {detail::Trusted{}, detail::derived::iota(detail::shape_of(shape), detail::type_of<T>(), {"iota", at})};
}
template <class T = std::int64_t, std::size_t R>
Array<detail::element_t<T>, R> iota(const Extent (&shape)[R], detail::Location at = detail::Location::current()) {
  return {detail::Trusted{}, detail::derived::iota(detail::extents_of(shape), detail::type_of<T>(), {"iota", at})};
}

/// The vector of these scalars, converted to their common type.
template <class... X> Vector<detail::meet_t<X...>> vector_of(const X&... values) {
  detail::Fields fields;
  (fields.append(detail::erase_as<Exp<detail::meet_t<X...>>>(values)), ...);
  return {detail::Trusted{}, detail::derived::vector_of(fields, sizeof...(X), {"vector_of", {}})};
}

/// `n` evenly spaced numbers from `first` to `last`, both included.
template <class A, class B> auto linspace(const A& first, const B& last, const Extent& n) {
  using T = std::conditional_t<std::is_integral_v<A> && std::is_integral_v<B>, double, detail::meet_t<A, B>>;
  static_assert(std::is_floating_point_v<T>,
                "espalier: linspace takes floating ends; write es::cast<double>(x), or es::iota(n)");
  return Vector<T>{detail::Trusted{},
                   detail::derived::linspace(detail::erase_as<Exp<T>>(first)[0], detail::erase_as<Exp<T>>(last)[0],
                                             detail::count_of(n), {"linspace", detail::location_of(n)})};
}

/// Numbers in [0, 1). Each depends only on the seed and its position.
template <class T = double, detail::Shape S> auto random_uniform(const S& shape, const Extent& seed) {
  return detail::random<T, detail::shape_rank<S>>(false, detail::shape_of(shape), seed,
                                                  {"random_uniform", detail::location_of(seed)});
}
template <class T = double, std::size_t R> auto random_uniform(const Extent (&shape)[R], const Extent& seed) {
  return detail::random<T, R>(false, detail::extents_of(shape), seed, {"random_uniform", detail::location_of(seed)});
}

/// Normally distributed numbers with mean 0 and variance 1.
template <class T = double, detail::Shape S> auto random_normal(const S& shape, const Extent& seed) {
  return detail::random<T, detail::shape_rank<S>>(true, detail::shape_of(shape), seed,
                                                  {"random_normal", detail::location_of(seed)});
}
template <class T = double, std::size_t R> auto random_normal(const Extent (&shape)[R], const Extent& seed) {
  return detail::random<T, R>(true, detail::extents_of(shape), seed, {"random_normal", detail::location_of(seed)});
}

} // namespace espalier
