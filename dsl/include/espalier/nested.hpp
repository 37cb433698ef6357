// Converts between flat and nested arrays. The values stay where they are.
#pragma once

#include <espalier/elementwise.hpp>
#include <espalier/make.hpp>

namespace espalier {
namespace detail {

template <class T, int R, class K, int Q> void require_cuts(const Array<T, R>& v, const Array<K, Q>& cuts, Site site) {
  static_assert(Integer<K>, "espalier: lengths and offsets must be integers; write es::cast<std::int64_t>(x)");
  require_vector(v, site);
  require_vector(cuts, site);
}

template <class T, int R> Vector<T> concat_each(const Array<Vector<T>, R>& nested, Location at) {
  return {Trusted{}, graph::concat(fields_of(nested), {"expand", at})};
}

template <class... X> auto concat_each(const std::tuple<X...>& members, Location at) {
  return std::apply([&](const X&... each) { return std::make_tuple(concat_each(each, at)...); }, members);
}

/// This is a function object, so that it can be passed to `map`.
struct EndOf {
  using takes_location = void;
  bool is_last;
  const char* name;

  template <class T, int R> handle_t<T> operator()(const Array<T, R>& v, Location at = Location::current()) const {
    require_vector(v, {name, at});
    return {Trusted{}, derived::end_of(fields_of(v), is_last, {name, at})};
  }
};

} // namespace detail

/// The vector whose elements are the rows of `a` along axis 0. If `a` has a dynamic rank that is 1, its rows have rank
/// 0.
template <class T, int R>
Vector<Array<T, detail::without_axis(R)>> rows(const Array<T, R>& a,
                                               detail::Location at = detail::Location::current()) {
  static_assert(R >= 2 || R == dynamic_rank, "espalier: rows takes a matrix or an array of a higher rank; to cut a "
                                             "vector into rows, write es::unconcat(v, lengths)");
  return {detail::Trusted{}, detail::derived::rows(detail::fields_of(a), {"rows", at})};
}

/// The array whose rows are the elements of `nested`. Raises `ShapeError` if their shapes differ.
template <class T, int Q, int R>
Array<T, detail::add_ranks(R, Q)> stack(const Array<Array<T, Q>, R>& nested,
                                        detail::Location at = detail::Location::current()) {
  return {detail::Trusted{}, detail::graph::stack(detail::fields_of(nested), {"stack", at})};
}

/// Concatenates the rows into one vector.
template <class T, int Q, int R>
Vector<T> concat(const Array<Array<T, Q>, R>& nested, detail::Location at = detail::Location::current()) {
  return {detail::Trusted{}, detail::graph::concat(detail::fields_of(nested), {"concat", at})};
}

/// Cuts `v` into rows of these lengths. Raises `ShapeError` unless they use it up exactly.
template <class T, int R, class K, int Q>
Vector<Vector<T>> unconcat(const Array<T, R>& v, const Array<K, Q>& lengths,
                           detail::Location at = detail::Location::current()) {
  detail::require_cuts(v, lengths, {"unconcat", at});
  return {detail::Trusted{},
          detail::derived::unconcat(detail::fields_of(v), detail::fields_of(lengths)[0], {"unconcat", at})};
}

/// Row `k` is `v` from `offsets[k]` up to `offsets[k + 1]`, as in an Arrow list. Raises `ShapeError` if that is not a
/// range within `v`.
template <class T, int R, class K, int Q>
Vector<Vector<T>> from_offsets(const Array<T, R>& v, const Array<K, Q>& offsets,
                               detail::Location at = detail::Location::current()) {
  detail::require_cuts(v, offsets, {"from_offsets", at});
  return {detail::Trusted{},
          detail::derived::from_offsets(detail::fields_of(v), detail::fields_of(offsets)[0], {"from_offsets", at})};
}

/// Where each row starts in `concat(nested)`, and then where the last ends.
template <class T, int Q, int R>
Vector<std::int64_t> offsets(const Array<Array<T, Q>, R>& nested, detail::Location at = detail::Location::current()) {
  return {detail::Trusted{}, {detail::graph::offsets(detail::fields_of(nested)[0], {"offsets", at})}};
}

/// The size of each row.
template <class T, int Q, int R>
Array<std::int64_t, R> lengths(const Array<Array<T, Q>, R>& nested, detail::Location at = detail::Location::current()) {
  const auto size = [](const Array<T, Q>& row) { return row.size(); };
  return detail::zip_with({"lengths", at}, size, nested);
}

/// For each element `x` in order, gives `function(x, k)` for each `k` below `size(x)`, all in one vector.
template <class T, int R, class Size, class F>
auto expand(const Array<T, R>& a, Size size, F function, detail::Location at = detail::Location::current()) {
  const detail::Site site{"expand", at};
  const auto row = [&](const detail::handle_t<T>& x) {
    const auto element = [&](const Index& k) { return detail::call(function, x, k); };
    return detail::generate<1>({detail::count_of(detail::call(size, x))}, element, site);
  };
  return detail::concat_each(detail::zip_with(site, row, a), at);
}

// The first and the last element or row. They raise `ShapeError` if there is none.
inline constexpr detail::EndOf head{.is_last = false, .name = "head"};
inline constexpr detail::EndOf last{.is_last = true, .name = "last"};

} // namespace espalier
