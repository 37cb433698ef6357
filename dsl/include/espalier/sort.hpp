// Stable sorts, nearest smaller values, and operations that bring equal keys together.
//
// Tuples and rows are in lexicographic order. All NaNs count as one key, which sorts last, and +0 and -0 count as one
// key.
#pragma once

#include <espalier/nested.hpp>

namespace espalier {

/// Asks a sort for the largest keys first. Equal keys still keep their order.
struct Descending {};
inline constexpr Descending descending;

namespace detail {

template <class T> inline constexpr bool has_order = !is_complex<T>;
template <class... T> inline constexpr bool has_order<std::tuple<T...>> = (has_order<T> && ...);
template <Struct T> inline constexpr bool has_order<T> = has_order<as_tuple_t<T>>;

template <class T, int R> void require_sortable(const Array<T, R>& keys, Site site) {
  static_assert(has_order<leaf_t<T>>, "espalier: complex numbers have no order; write es::sort_by(v, es::abs)");
  require_vector(keys, site);
}

template <class T, int Q> using groups_t = Vector<Array<T, Q>>;

template <class K, int R, class T, int Q>
std::tuple<Array<K, R>, groups_t<T, Q>> group_by(const Array<K, R>& keys, const Array<T, Q>& values, Site site) {
  return typed<std::tuple<Array<K, R>, groups_t<T, Q>>>(derived::group_by(fields_of(keys), fields_of(values), site));
}

// These are objects, so that they can be passed to `map`.

struct Sort {
  using takes_location = void;
  template <class T, int R> Vector<T> operator()(const Array<T, R>& v, Location at = Location::current()) const {
    require_sortable(v, {"sort", at});
    return {Trusted{}, derived::sort(fields_of(v), derived::Direction::ascending, {"sort", at})};
  }
  template <class T, int R>
  Vector<T> operator()(const Array<T, R>& v, Descending /*order*/, Location at = Location::current()) const {
    require_sortable(v, {"sort", at});
    return {Trusted{}, derived::sort(fields_of(v), derived::Direction::descending, {"sort", at})};
  }
};

struct Grade {
  using takes_location = void;
  template <class T, int R>
  Vector<std::int64_t> operator()(const Array<T, R>& v, Location at = Location::current()) const {
    require_sortable(v, {"grade", at});
    return {Trusted{}, derived::grade(fields_of(v), derived::Direction::ascending, {"grade", at})};
  }
  template <class T, int R>
  Vector<std::int64_t> operator()(const Array<T, R>& v, Descending /*order*/, Location at = Location::current()) const {
    require_sortable(v, {"grade", at});
    return {Trusted{}, derived::grade(fields_of(v), derived::Direction::descending, {"grade", at})};
  }
};

/// The fields of `key(element)` for each element.
template <class T, int R, class F> Fields sorting_keys(const Array<T, R>& v, F& key, Site site) {
  const auto keys = detail::zip_with(site, key, v);
  static_assert(is_array<std::remove_const_t<decltype(keys)>>,
                "espalier: a key is a row or a tuple of scalars; for a tuple that holds rows, sort by each member in "
                "turn, from the last");
  require_sortable(keys, site);
  return fields_of(keys);
}

struct Nearest {
  using takes_location = void;
  Op op;
  bool from_right;
  const char* name;

  template <class T, int R>
  Vector<std::int64_t> operator()(const Array<T, R>& v, Location at = Location::current()) const {
    require_sortable(v, {name, at});
    return {Trusted{}, derived::nearest(fields_of(v), op, from_right, {name, at})};
  }
};

struct Group {
  using takes_location = void;
  template <class T, int R>
  Vector<Vector<T>> operator()(const Array<T, R>& v, Location at = Location::current()) const {
    require_vector(v, {"group", at});
    return {Trusted{}, derived::group(fields_of(v), {"group", at})};
  }
};

struct Unique {
  using takes_location = void;
  template <class K, int R> Array<K, R> operator()(const Array<K, R>& keys, Location at = Location::current()) const {
    return {Trusted{}, derived::unique(fields_of(keys), {"unique", at})};
  }
};

} // namespace detail

inline constexpr detail::Sort sort;

/// Sorts by `key(element)`, which gives a scalar, a tuple or a row.
template <class T, int R, class F>
Vector<T> sort_by(const Array<T, R>& v, F key, detail::Location at = detail::Location::current()) {
  const detail::Site site{"sort_by", at};
  return {detail::Trusted{}, detail::derived::sort_by(detail::fields_of(v), detail::sorting_keys(v, key, site),
                                                      detail::derived::Direction::ascending, site)};
}

template <class T, int R, class F>
Vector<T> sort_by(const Array<T, R>& v, F key, Descending /*order*/,
                  detail::Location at = detail::Location::current()) {
  const detail::Site site{"sort_by", at};
  return {detail::Trusted{}, detail::derived::sort_by(detail::fields_of(v), detail::sorting_keys(v, key, site),
                                                      detail::derived::Direction::descending, site)};
}

/// The positions that put `v` in order: `gather(v, grade(v))` is `sort(v)`.
inline constexpr detail::Grade grade;

// For each element, these give the nearest position before or after it that holds a smaller element; the `_equal` forms
// also accept an equal one. If there is none, the result is -1 before and `size()` after. The work is O(n).
inline constexpr detail::Nearest previous_smaller{detail::Op::less, false, "previous_smaller"};
inline constexpr detail::Nearest previous_smaller_equal{detail::Op::less_equal, false, "previous_smaller_equal"};
inline constexpr detail::Nearest next_smaller{detail::Op::less, true, "next_smaller"};
inline constexpr detail::Nearest next_smaller_equal{detail::Op::less_equal, true, "next_smaller_equal"};

/// Cuts a vector into its runs of equal neighbors.
inline constexpr detail::Group group;

// The remaining operations take their keys along axis 0 of an array of any rank, and keep the keys in order of first
// appearance.

inline constexpr detail::Unique unique;

/// Gives a `std::tuple` of the distinct keys and their groups. Each group has its key's values in their original order.
template <class K, int R, class T, int Q>
auto group_by(const Array<K, R>& keys, const Array<T, Q>& values, detail::Location at = detail::Location::current()) {
  return detail::group_by(keys, values, {"group_by", at});
}

/// Gives `function(key, group)` for each distinct key. If the function only folds its group, the groups are never
/// built.
template <class K, int R, class T, int Q, class F>
auto key(const Array<K, R>& keys, const Array<T, Q>& values, F function,
         detail::Location at = detail::Location::current()) {
  const detail::Site site{"key", at};
  const auto both = detail::group_by(keys, values, site);
  if constexpr (R == 1) {
    return detail::zip_with(site, function, std::get<0>(both), std::get<1>(both));
  } else {
    if constexpr (R == dynamic_rank && !detail::is_array<K>) {
      // Scalar keys are zipped with their groups, as the keys of a `Vector` are, so that the groups need not be built.
      if (keys.rank() == 1) return detail::zip_with(site, function, rows(std::get<0>(both), at), std::get<1>(both));
    }
    const auto each = [&](const Index& k, const auto& members) {
      const detail::Fields cell =
          detail::derived::major_cell(detail::fields_of(std::get<0>(both)), detail::fields_of(k)[0], site);
      return detail::call(function, Array<K, detail::without_axis(R)>{detail::Trusted{}, cell}, members);
    };
    return detail::zip_with(site, each, iota(std::get<1>(both).size(), at), std::get<1>(both));
  }
}

/// The first position in `table` of each key, or -1. Keys that are scalars may have any shape, which the result keeps.
template <class T, int R, class K, int Q>
auto index_of(const Array<T, R>& table, const Array<K, Q>& keys, detail::Location at = detail::Location::current()) {
  constexpr bool are_rows = R > 1 || detail::is_array<T>;
  static_assert(!are_rows || detail::ranks_agree(R, Q),
                "espalier: the keys must have the rank of the table, whose rows they are compared with");
  using U = detail::meet_t<Array<T, R>, Array<K, Q>>;
  if constexpr (are_rows)
    detail::graph::require_ranks(detail::fields_of(keys)[0], detail::fields_of(table)[0], {"index_of", at});
  return Array<std::int64_t, are_rows ? 1
                             : R == 1 ? Q
                                      : dynamic_rank>{
      detail::Trusted{}, detail::derived::index_of(detail::erase_as<Array<U, R>>(table),
                                                   detail::erase_as<Array<U, Q>>(keys), {"index_of", at})};
}

} // namespace espalier
