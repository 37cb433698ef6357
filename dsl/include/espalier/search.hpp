// Chooses and searches. Keys are in the order that `sort` gives them.
//
// These are objects, so that argument-dependent lookup never sets them against a user's functions of the same names.
#pragma once

#include <espalier/detail/builtin.hpp>
#include <espalier/sort.hpp>

namespace espalier {
namespace detail {

struct Extremes {
  derived::Direction direction;
  const char* name;

  template <class T, int R> Vector<T> operator()(const Array<T, R>& v, const Extent& count) const {
    const Site site{name, location_of(count)};
    require_sortable(v, site);
    return {Trusted{}, derived::take(derived::sort(fields_of(v), direction, site), count_of(count), 0, site)};
  }
};

struct BestBy {
  Op op;
  const char* name;

  template <class T, int R, class F>
  handle_t<T> operator()(const Array<T, R>& v, F key, Location at = Location::current()) const {
    const Site site{name, at};
    return {Trusted{},
            graph::subscript(fields_of(v), {derived::position_of_best(sorting_keys(v, key, site), op, site)}, site)};
  }
};

struct Find {
  using takes_location = void;
  template <class M, int R> Index operator()(const Array<M, R>& mask, Location at = Location::current()) const {
    require_elements<Takes::boolean, M>();
    return {Trusted{}, {derived::find(fields_of(mask)[0], {"find", at})}};
  }
};

struct SortedBound {
  Op op;
  const char* name;

  template <class T, int R, Operand X>
  auto operator()(const Array<T, R>& sorted, const X& x, Location at = Location::current()) const {
    static_assert(!is_array<T> && !is_array<element_t<X>>,
                  "espalier: this searches among numbers, tuples or structs; for rows, write es::index_of");
    const Site site{name, at};
    require_sortable(sorted, site);
    using U = meet_t<Array<T, R>, X>;
    const Fields keys = erase_as<Array<U, R>>(sorted);
    const auto position = [&](const auto& key) {
      return Index{Trusted{}, {derived::bound(keys, erase_as<Exp<U>>(key), op, site)}};
    };
    if constexpr (is_array<X>) {
      return detail::zip_with(site, position, x);
    } else {
      return position(x);
    }
  }
};

template <std::size_t K> struct Combinations {
  using takes_location = void;
  template <class T, int R> auto operator()(const Array<T, R>& v, Location at = Location::current()) const {
    static_assert(K > 0, "espalier: a combination has at least one member");
    static_assert(!is_array<T>, "espalier: a tuple cannot hold rows; write es::combinations<K>(es::iota(v.size()))");
    require_vector(v, {"combinations", at});
    return [&]<std::size_t... Member>(std::index_sequence<Member...>) {
      return Vector<std::tuple<std::tuple_element_t<Member * 0, std::tuple<T>>...>>{
          Trusted{}, derived::combinations(fields_of(v), K, {"combinations", at})};
    }(std::make_index_sequence<K>{});
  }
};

} // namespace detail

// The first `k` elements of `sort(v)` and of `sort(v, descending)`, or all if there are fewer. The work is O(n) for a
// small `k`.
inline constexpr detail::Extremes smallest{detail::derived::Direction::ascending, "smallest"};
inline constexpr detail::Extremes largest{detail::derived::Direction::descending, "largest"};

// The first element or row whose `key(element)` is the smallest or the largest. A key that is just a NaN wins, as in
// `argmin`. They raise `ShapeError` for an empty vector.
inline constexpr detail::BestBy min_by{detail::Op::min, "min_by"};
inline constexpr detail::BestBy max_by{detail::Op::max, "max_by"};

/// The first row-major position at which `mask` is true, or -1.
inline constexpr detail::Find find;

// For a scalar `x`, or for each in an array, the first position in `sorted` that is not less than `x`, and the first
// that is greater.
inline constexpr detail::SortedBound lower_bound{detail::Op::less, "lower_bound"};
inline constexpr detail::SortedBound upper_bound{detail::Op::less_equal, "upper_bound"};

/// The tuples of `K` elements at rising positions, in dictionary order of the positions.
template <std::size_t K> inline constexpr detail::Combinations<K> combinations{};

} // namespace espalier
