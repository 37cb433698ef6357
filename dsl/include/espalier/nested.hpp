// Goes between matrices and vectors of rows. Neither way moves data.
#pragma once

#include <espalier/array.hpp>

namespace espalier {

/// The vector whose elements are the rows of `a`, on axis 0.
template <class T, int R> Vector<Array<T, R - 1>> rows(const Array<T, R>& a) {
  static_assert(R >= 2, "espalier: rows takes a matrix, or an array of a higher rank that is known at compile time; "
                        "write a.as_rank<2>()");
  return {detail::Trusted{}, a.fields()};
}

/// The array whose rows are the elements of `nested`.
template <class T, int Q, int R> Array<T, detail::add_ranks(R, Q)> stack(const Array<Array<T, Q>, R>& nested) {
  return {detail::Trusted{}, nested.fields()};
}

/// The first element or row. Raises `ShapeError` if there is none.
template <class T> detail::handle_t<T> head(const Vector<T>& v, detail::Location at = detail::Location::current()) {
  return {detail::Trusted{}, detail::derived::end_of(v.fields(), false, {"head", at})};
}

/// The last element or row. Raises `ShapeError` if there is none.
template <class T> detail::handle_t<T> last(const Vector<T>& v, detail::Location at = detail::Location::current()) {
  return {detail::Trusted{}, detail::derived::end_of(v.fields(), true, {"last", at})};
}

} // namespace espalier
