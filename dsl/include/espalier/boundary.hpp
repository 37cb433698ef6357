// What a stencil reads beyond the edges of its grid.
#pragma once

#include <espalier/make.hpp>

#include <functional>

namespace espalier {
namespace detail {

template <class X> struct ConstantBoundary {
  X value;
};

template <class... B> struct PerGrid {
  std::tuple<B...> each;
};

} // namespace detail

namespace boundary {

enum class Rule : std::uint8_t { clamp, wrap, mirror, keep };

inline constexpr Rule clamp = Rule::clamp;   ///< `a a | a b c`
inline constexpr Rule wrap = Rule::wrap;     ///< `b c | a b c`
inline constexpr Rule mirror = Rule::mirror; ///< `c b | a b c`
/// A point whose stencil would reach outside keeps its value.
inline constexpr Rule keep = Rule::keep;

template <class X> detail::ConstantBoundary<X> constant(X value) { return {std::move(value)}; }

/// One boundary before index 0, and another after the last index.
template <class Low, class High> std::pair<Low, High> sides(Low low, High high) {
  return {std::move(low), std::move(high)};
}

/// A boundary, or `sides`, for each axis. A `std::vector` of them does the same.
template <class... B> std::tuple<B...> per_axis(B... each) { return {std::move(each)...}; }

/// Gives each grid of a stencil a boundary of its own.
template <class... B> detail::PerGrid<B...> per_grid(B... each) { return {{std::move(each)...}}; }

} // namespace boundary

namespace detail {

struct Side {
  boundary::Rule rule = boundary::clamp;
  /// If set, it replaces the rule, and gives the element at indices outside the grid.
  std::function<Fields(const Fields&)> value = nullptr;
  bool is_constant = false;
};

/// Returns the side that a `boundary::Any` holds.
template <class B> Side side_of(const B& any) { return any.side_; }

/// The low and the high side of each axis.
using Sides = std::vector<Side>;

namespace derived {
/// Raises `ShapeError` unless there are two sides for each axis.
void require_sides(const Sides& sides, int rank, Site site);
} // namespace derived

} // namespace detail

namespace boundary {

/// Holds a rule, a constant or a function of the index, so that C++ code can choose a boundary while it builds the
/// program.
template <class T, int R = dynamic_rank> class Any {
public:
  Any(Rule rule) : side_{.rule = rule} {}
  template <class X> Any(const detail::ConstantBoundary<X>& constant) : side_{.is_constant = true} {
    side_.value = [fields = detail::erase_as<Exp<T>>(constant.value)](const detail::Fields&) { return fields; };
  }
  template <class F>
    requires(!std::is_same_v<F, Any>)
  Any(F function) {
    if constexpr (detail::is_scalar<F>) {
      static_assert(detail::never<F>, "espalier: a value is not a boundary; write es::boundary::constant(v)");
    } else {
      side_.value = [function](const detail::Fields& at) mutable {
        return detail::erase_as<Exp<T>>(detail::call_at<R>(function, at, at.size()));
      };
    }
  }

private:
  template <class B> friend detail::Side detail::side_of(const B& any);

  detail::Side side_;
};

} // namespace boundary

namespace detail {

template <class T, int R, class B> void add_axis(Sides& sides, const B& both) {
  sides.insert(sides.end(), 2, side_of(boundary::Any<T, R>(both)));
}
template <class T, int R, class Low, class High> void add_axis(Sides& sides, const std::pair<Low, High>& each) {
  sides.insert(sides.end(), {side_of(boundary::Any<T, R>(each.first)), side_of(boundary::Any<T, R>(each.second))});
}

template <class T, int R, class B> Sides sides_of(const B& given, int rank, Site site) {
  Sides sides;
  if constexpr (is_tuple<B>) {
    static_assert(ranks_agree(std::tuple_size_v<B>, R), "espalier: per_axis takes one boundary for each axis");
    std::apply([&](const auto&... each) { (add_axis<T, R>(sides, each), ...); }, given);
  } else if constexpr (requires { given.begin(); }) {
    for (const auto& each : given) add_axis<T, R>(sides, each);
  } else {
    for (int axis = 0; axis < rank; ++axis) add_axis<T, R>(sides, given);
  }
  derived::require_sides(sides, rank, site);
  return sides;
}

template <std::size_t K, std::size_t Grids, class B> B boundary_of_grid(const B& shared) { return shared; }
template <std::size_t K, std::size_t Grids, class... B> auto boundary_of_grid(const PerGrid<B...>& all) {
  static_assert(sizeof...(B) == Grids, "espalier: per_grid takes one boundary for each grid");
  return std::get<K>(all.each);
}

} // namespace detail
} // namespace espalier
