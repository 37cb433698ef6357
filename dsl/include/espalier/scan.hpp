// Running totals, along the last axis unless given another. `op` must be associative, and gets its operands in
// array order from either direction.
#pragma once

#include <espalier/fold.hpp>

namespace espalier {
namespace detail {

template <class T, int R, class Init, class F>
auto scan(const Array<T, R>& a, const Init& init, F& op, Axis axis, bool from_right, Site site) {
  require_flat<T>();
  using U = total_t<T, Init>;
  return Array<U, R>{Trusted{}, graph::scan(erase_elements<U>(a, site), erase_init<U>(init), Combine<U, F>{op, site},
                                            axis_in(a, axis, site), from_right, site)};
}

} // namespace detail

/// Combines each element with all elements before it.
template <class T, int R, class F>
auto scan(const Array<T, R>& a, F op, Axis axis = {-1}, detail::Location at = detail::Location::current()) {
  return detail::scan(a, detail::NoInit{}, op, axis, false, {"scan", at});
}

/// For each element, combines `init` with all elements before that one. The result has the length of `a`.
template <class T, int R, class Init, class F>
auto exclusive_scan(const Array<T, R>& a, const Init& init, F op, Axis axis = {-1},
                    detail::Location at = detail::Location::current()) {
  return detail::scan(a, init, op, axis, false, {"exclusive_scan", at});
}

/// Combines each element with all elements after it.
template <class T, int R, class F>
auto scan_right(const Array<T, R>& a, F op, Axis axis = {-1}, detail::Location at = detail::Location::current()) {
  return detail::scan(a, detail::NoInit{}, op, axis, true, {"scan_right", at});
}

/// For each element, combines all elements after that one, with `init` on the right.
template <class T, int R, class Init, class F>
auto exclusive_scan_right(const Array<T, R>& a, const Init& init, F op, Axis axis = {-1},
                          detail::Location at = detail::Location::current()) {
  return detail::scan(a, init, op, axis, true, {"exclusive_scan_right", at});
}

} // namespace espalier
