// Stencils and sweeps. Both apply a function to each point's neighbors in a grid: a stencil at all points at once, and
// a sweep at one point after the other.
#pragma once

#include <espalier/boundary.hpp>
#include <espalier/elementwise.hpp>

#include <memory>

namespace espalier {

/// A mask for sweeps: `red` is the points whose indices add up to an even number, and `black` is the others.
enum class Checkerboard : std::uint8_t { red, black };

namespace detail {

struct Grid {
  Fields fields;
  Sides sides;
};

using Displacement = std::vector<std::int64_t>;

/// One grid, seen from one point.
struct Neighborhood {
  Grid grid;
  Fields at;
  Site site;
  std::vector<Displacement> reads = {};
};

using Neighborhoods = std::vector<std::shared_ptr<Neighborhood>>;
using PointFunction = std::function<Fields(const Neighborhoods&)>;

namespace derived {
Fields neighbor(Neighborhood& around, const Displacement& offsets);
Fields stencil(const std::vector<Grid>& grids, const PointFunction& function, Site site);
/// `mask` is an array, or empty.
Fields sweep(const std::vector<Grid>& grids, const Fields& mask, const PointFunction& function, Site site);
Fields sweep(const std::vector<Grid>& grids, Checkerboard color, const PointFunction& function, Site site);
} // namespace derived

} // namespace detail

/// The argument that a stencil's function gets for each grid. It reads the grid around the current point.
template <class T, int R = dynamic_rank> class Neighbors {
public:
  Neighbors(detail::Trusted /*tag*/, std::shared_ptr<detail::Neighborhood> around) : around_(std::move(around)) {}

  /// The element at an offset on each axis.
  template <class... Offset> Exp<T> operator()(const Offset&... offsets) const {
    static_assert(R == dynamic_rank || R == static_cast<int>(sizeof...(Offset)),
                  "espalier: at takes one offset per axis, as in at(-1, 0)");
    if constexpr ((std::is_integral_v<Offset> && ...)) {
      return read({static_cast<std::int64_t>(offsets)...});
    } else {
      static_assert(detail::never<Offset...>, "espalier: a stencil's offsets are C++ integers; to read at a place that "
                                              "the program computes, write a(at.index(es::Axis{0}) + k, ...)");
      return {};
    }
  }
  /// The same, with a `std::vector` or `std::array` of offsets.
  template <class Range>
    requires std::is_integral_v<typename Range::value_type> && requires(Range range) { range.begin(); }
  Exp<T> operator()(const Range& offsets) const {
    return read({offsets.begin(), offsets.end()});
  }
  /// The element at an offset on one axis.
  [[nodiscard]] Exp<T> along(Axis axis, std::int64_t offset) const {
    detail::Displacement offsets(around_->at.size());
    offsets[resolved(axis)] = offset;
    return read(offsets);
  }
  [[nodiscard]] Exp<T> along(int axis, std::int64_t offset) const { return along(Axis{axis}, offset); }
  [[nodiscard]] Exp<T> center() const { return read(detail::Displacement(around_->at.size())); }

  /// The point's own index.
  [[nodiscard]] Index index(Axis axis) const { return detail::typed<Index>(around_->at, resolved(axis)); }
  [[nodiscard]] Index index(int axis) const { return index(Axis{axis}); }
  [[nodiscard]] int rank() const { return static_cast<int>(around_->at.size()); }

private:
  [[nodiscard]] std::size_t resolved(Axis axis) const {
    return static_cast<std::size_t>(detail::graph::resolve_axis(axis.index, rank(), around_->site));
  }
  [[nodiscard]] Exp<T> read(const detail::Displacement& offsets) const {
    return {detail::Trusted{}, detail::derived::neighbor(*around_, offsets)};
  }

  std::shared_ptr<detail::Neighborhood> around_;
};

namespace detail {

template <class A> using neighbors_t = Neighbors<typename A::value_type, rank_of<A>>;

template <class B, class... A> std::vector<Grid> grids_of(Site site, const B& boundary, const A&... grids) {
  static_assert((is_array<A> && ...), "espalier: the grids come first, then the boundary, then the function; plain "
                                      "data needs es::use(data, {h, w}) or es::borrow(data, {h, w})");
  (require_flat<typename A::value_type>(), ...);
  const int rank = shared_rank(site, grids...);
  return [&]<std::size_t... K>(std::index_sequence<K...>) {
    return std::vector<Grid>{{fields_of(grids), sides_of<typename A::value_type, rank_of<A>>(
                                                    boundary_of_grid<K, sizeof...(A)>(boundary), rank, site)}...};
  }(std::index_sequence_for<A...>{});
}

/// Adapts the user's `function`, which gives a `Result`, to the graph.
template <class Result, class... A, class F> PointFunction at_point(F& function) {
  return [&function](const Neighborhoods& around) {
    return [&]<std::size_t... K>(std::index_sequence<K...>) {
      return erase_as<Result>(call(function, neighbors_t<A>(Trusted{}, around[K])...));
    }(std::index_sequence_for<A...>{});
  };
}

template <class B, class F, class... A> auto stencil(Location at, const B& boundary, F& function, const A&... grids) {
  const Site site{"stencil", at};
  const std::vector<Grid> erased = grids_of(site, boundary, grids...);
  using X = result_t<F, neighbors_t<A>...>;
  return typed<stacked_t<X, common_rank<A...>()>>(
      derived::stencil(erased, at_point<staged_t<X>, A...>(function), site));
}

template <class M, class B, class F, class A, class... More>
A sweep(Site site, const M& mask, const B& boundary, F& function, const A& first, const More&... more) {
  const std::vector<Grid> erased = grids_of(site, boundary, first, more...);
  return {Trusted{}, derived::sweep(erased, mask, at_point<handle_in_t<A>, A, More...>(function), site)};
}

inline Checkerboard erase_mask(Checkerboard color) { return color; }
template <class M> Fields erase_mask(const M& mask) {
  static_assert(is_array<M> && std::is_same_v<element_t<M>, bool>,
                "espalier: a sweep's mask is an array of bool or an es::Checkerboard, and comes after the grids");
  return erase(mask);
}

} // namespace detail

/// The array of `function(at)` at each point, where `at(-1, 0)` and the like read around it. With several grids of one
/// shape, the function gets an `at` for each.
template <class A, class B, class F>
auto stencil(const A& a, const B& boundary, F function, detail::Location at = detail::Location::current()) {
  return detail::stencil(at, boundary, function, a);
}
template <class A, class C, class B, class F>
auto stencil(const A& a, const C& c, const B& boundary, F function, detail::Location at = detail::Location::current()) {
  return detail::stencil(at, boundary, function, a, c);
}
template <class A, class C, class D, class B, class F>
auto stencil(const A& a, const C& c, const D& d, const B& boundary, F function,
             detail::Location at = detail::Location::current()) {
  return detail::stencil(at, boundary, function, a, c, d);
}
template <class A, class C, class D, class E, class B, class F>
auto stencil(const A& a, const C& c, const D& d, const E& e, const B& boundary, F function,
             detail::Location at = detail::Location::current()) {
  return detail::stencil(at, boundary, function, a, c, d, e);
}

/// Replaces the points of `a` one after the other, in row-major order, so that each sees the new values of those before
/// it. A second grid is only read.
template <class A, class B, class F>
A sweep(const A& a, const B& boundary, F function, detail::Location at = detail::Location::current()) {
  return detail::sweep({"sweep", at}, detail::Fields{}, boundary, function, a);
}
template <class A, class C, class B, class F>
A sweep(const A& a, const C& c, const B& boundary, F function, detail::Location at = detail::Location::current()) {
  return detail::sweep({"sweep", at}, detail::Fields{}, boundary, function, a, c);
}

/// As `sweep`, for the points where `mask` is true. It is an array, or a `Checkerboard`.
template <class A, class M, class B, class F>
A sweep_if(const A& a, const M& mask, const B& boundary, F function,
           detail::Location at = detail::Location::current()) {
  return detail::sweep({"sweep_if", at}, detail::erase_mask(mask), boundary, function, a);
}
template <class A, class C, class M, class B, class F>
A sweep_if(const A& a, const C& c, const M& mask, const B& boundary, F function,
           detail::Location at = detail::Location::current()) {
  return detail::sweep({"sweep_if", at}, detail::erase_mask(mask), boundary, function, a, c);
}

} // namespace espalier
