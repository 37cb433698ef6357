// Work in order: each step takes the state that the one before it gave, so the step need not be associative.
#pragma once

#include <espalier/control.hpp>
#include <espalier/fold.hpp>

namespace espalier {
namespace detail {

/// Whether the C++ number `Init` takes the type of the elements `T`. A plain `int` or a floating number does so where
/// its own type cannot hold them.
template <class Init, class T> constexpr bool takes_element_type() {
  if constexpr (Number<Init> && Number<T>) {
    const bool both_float = !std::is_integral_v<Init> && !std::is_integral_v<T> && (is_complex<T> || !is_complex<Init>);
    return (std::is_same_v<Init, int> || both_float) && !holds<element_t<Init>, T>();
  } else {
    return false;
  }
}

/// The state that starts as `Init`, and takes in elements of the type `T`.
template <class T, class Init>
using state_t = staged_t<std::conditional_t<takes_element_type<Init, leaf_t<T>>(), leaf_t<T>, Init>>;

/// The state of one line along the axis. An array in the first state has an element for each line.
template <class State> struct LineState {
  using type = State;
};
template <class U, int Q> struct LineState<Array<U, Q>> {
  static_assert(!is_array<U>, "espalier: along an axis, the state of each line is a scalar or a tuple of scalars; for "
                              "another state, write es::rows(a) and no axis");
  using type = Exp<U>;
};
template <class... X> struct LineState<std::tuple<X...>> {
  using type = std::tuple<typename LineState<X>::type...>;
};

template <class State> inline constexpr bool holds_rows = is_array<element_t<State>>;
template <class... X> inline constexpr bool holds_rows<std::tuple<X...>> = (holds_rows<X> || ...);

template <class State, class T, class F> auto stepper_over(F& step) {
  return [&step](const Fields& both) { return erase_as<State>(call_on<State, handle_t<T>>(step, both)); };
}

template <class T, int R, class Init, class F>
Fields accumulate_along(const Array<T, R>& a, const Init& init, F& step, int axis, Site site) {
  using State = state_t<T, Init>;
  return derived::accumulate_along(fields_of(a), erase_as<State>(init),
                                   stepper_over<typename LineState<State>::type, T>(step), axis, site);
}

template <class T, int R, class Init, class F>
auto recurrence(const Array<T, R>& a, const Init& init, F& step, Axis axis, bool from_right, Site site) {
  using State = state_t<T, Init>;
  const int along = axis_in(a, axis, site);
  if constexpr (R == 1 && !is_scalar<State>) {
    static_assert(!holds_rows<State>, "espalier: the state of a recurrence cannot be a nested array; write "
                                      "es::accumulate for the last state, or carry es::stack(rows)");
    return typed<stacked_t<State, 1>>(derived::recurrence_of_arrays(fields_of(a), erase_as<State>(init),
                                                                    stepper_over<State, T>(step), from_right, site));
  } else {
    return Array<element_t<State>, R>{Trusted{},
                                      derived::recurrence(fields_of(a), erase_as<State>(init),
                                                          stepper_over<typename LineState<State>::type, T>(step), along,
                                                          from_right, site)};
  }
}

} // namespace detail

/// Applies `step(state, x)` to each element or row in row-major order, and gives the last state. The state may have any
/// type that a loop's may.
template <class T, int R, class Init, class F>
auto accumulate(const Array<T, R>& a, const Init& init, F step, detail::Location at = detail::Location::current()) {
  using State = detail::state_t<T, Init>;
  return detail::typed<State>(detail::derived::accumulate(detail::fields_of(a), detail::erase_as<State>(init),
                                                          detail::widths_of<State>(),
                                                          detail::stepper_over<State, T>(step), {"accumulate", at}));
}

/// Does so for each line along `axis`. `init` is one scalar for all lines, or an array in the shape of the other axes.
template <class T, int R, class Init, class F>
auto accumulate(const Array<T, R>& a, const Init& init, F step, Axis axis,
                detail::Location at = detail::Location::current()) {
  const detail::Site site{"accumulate", at};
  [[maybe_unused]] const int along = detail::axis_in(a, axis, site);
  if constexpr (R == 1) {
    return espalier::accumulate(a, init, step, at);
  } else {
    return detail::folded<detail::element_t<detail::state_t<T, Init>>, R>(
        detail::accumulate_along(a, init, step, along, site));
  }
}
template <class T, int R, class Init, class F>
auto accumulate(const Array<T, R>& a, const Init& init, F step, Axis axis, KeepAxis /*tag*/,
                detail::Location at = detail::Location::current()) {
  const detail::Site site{"accumulate", at};
  const int along = detail::axis_in(a, axis, site);
  return Array<detail::element_t<detail::state_t<T, Init>>, R>{
      detail::Trusted{}, detail::derived::with_axis(detail::accumulate_along(a, init, step, along, site), along, site)};
}

/// The state after each element, from the first to the last on `axis`.
template <class T, int R, class Init, class F>
auto recurrence(const Array<T, R>& a, const Init& init, F step, Axis axis = {-1},
                detail::Location at = detail::Location::current()) {
  return detail::recurrence(a, init, step, axis, false, {"recurrence", at});
}

/// The same from the last element to the first. `step` still takes the state first.
template <class T, int R, class Init, class F>
auto recurrence_right(const Array<T, R>& a, const Init& init, F step, Axis axis = {-1},
                      detail::Location at = detail::Location::current()) {
  return detail::recurrence(a, init, step, axis, true, {"recurrence_right", at});
}

} // namespace espalier
