// Stencils of any rank and with any boundary, written twice: as plain loops, and for Espalier.
#pragma once

#include "support/configurations.hpp"

#include <numeric>
#include <random>

enum class Edge : std::uint8_t { clamp, wrap, mirror, constant, function };

/// A weighted sum of neighbors, plus the index on axis 0. It wraps around, so its results are exact.
struct WeightedSum {
  using Value = std::uint32_t;
  using Values = std::vector<Value>;
  using Grid = es::Array<Value>;
  static constexpr Value outside = 7;

  std::vector<std::pair<Edge, Edge>> edges;
  std::vector<Longs> offsets;

  static WeightedSum random(std::mt19937& random, std::size_t rank, int reach) {
    WeightedSum made;
    const auto edge = [&] { return static_cast<Edge>(random() % 5); };
    while (made.edges.size() < rank) made.edges.emplace_back(edge(), edge());
    made.offsets.resize(2 + (random() % 3), Longs(rank));
    for (Longs& read : made.offsets) {
      for (std::int64_t& offset : read) offset = std::uniform_int_distribution(-reach, reach)(random);
    }
    return made;
  }

  // A narrower `T` gives the low bits of the same results.
  template <class T = Value> [[nodiscard]] auto boundary() const {
    const auto any = [](Edge edge) -> es::boundary::Any<T> {
      if (edge == Edge::constant) return es::boundary::constant(T{outside});
      if (edge != Edge::function) return static_cast<es::boundary::Rule>(edge);
      return [](const std::vector<es::Index>& at) { return es::cast<T>(at.front() * 100 + at.back()); };
    };
    std::vector<std::pair<es::boundary::Any<T>, es::boundary::Any<T>>> each;
    for (const auto& [low, high] : edges) each.emplace_back(any(low), any(high));
    return each;
  }

  template <class T> es::Exp<T> operator()(const es::Neighbors<T>& at) const {
    es::Exp<T> total = es::cast<T>(at.index(es::Axis{0}));
    for (const Longs& read : offsets) total = total * T{3} + at(read);
    return total;
  }

  template <class T, int R> [[nodiscard]] es::Array<T> stencil(const es::Array<T, R>& grid) const {
    return es::stencil(es::Array<T>(grid), boundary<T>(), *this);
  }

  /// `in_place` makes it a sweep, which leaves out the points that `mask` has as false.
  [[nodiscard]] Values plain(const Values& grid, const Longs& shape, bool in_place = false,
                             const std::vector<bool>& mask = {}) const {
    Values result = grid;
    Longs at(shape.size());
    for (std::size_t point = 0; point < grid.size(); ++point) {
      auto total = static_cast<Value>(at[0]);
      for (const Longs& read : offsets) total = total * 3 + neighbor(in_place ? result : grid, shape, at, read);
      if (mask.empty() || mask[point]) result[point] = total;
      for (std::size_t axis = at.size(); axis-- > 0;) {
        at[axis] = (at[axis] + 1) % shape[axis];
        if (at[axis] != 0) break;
      }
    }
    return result;
  }

private:
  [[nodiscard]] Value neighbor(const Values& grid, const Longs& shape, const Longs& at, const Longs& read) const {
    Edge crossed = Edge::clamp;
    std::int64_t position = 0;
    std::int64_t first = 0;
    std::int64_t index = 0;
    for (std::size_t axis = 0; axis < at.size(); ++axis) {
      const std::int64_t last = shape[axis] - 1;
      index = at[axis] + read[axis];
      const Edge edge = index < 0 ? edges[axis].first : edges[axis].second;
      const bool gives_value = edge == Edge::constant || edge == Edge::function;
      if (gives_value && (index < 0 || index > last) && crossed == Edge::clamp) crossed = edge;
      while (!gives_value && (index < 0 || index > last)) {
        if (edge == Edge::clamp || last == 0) index = index < 0 ? 0 : last;
        if (edge == Edge::wrap && last > 0) index += index < 0 ? last + 1 : -last - 1;
        if (edge == Edge::mirror && last > 0) index = index < 0 ? -index : (2 * last) - index;
      }
      if (axis == 0) first = index;
      position = position * shape[axis] + index;
    }
    if (crossed == Edge::function) return static_cast<Value>(first * 100 + index);
    return crossed == Edge::constant ? outside : grid[static_cast<std::size_t>(position)];
  }
};

inline WeightedSum::Values random_grid(const Longs& shape, unsigned seed = 1) {
  const Ints values = random_ints(std::reduce(shape.begin(), shape.end(), INT64_C(1), std::multiplies{}), 0, 999, seed);
  return {values.begin(), values.end()};
}

inline constexpr auto average = [](auto at) { return 0.25F * (at(-1, 0) + at(1, 0) + at(0, -1) + at(0, 1)); };

inline bool mentions(const es::Report& report, const std::string& text) {
  return report.text().find(text) != std::string::npos;
}

/// How many cases a random test runs, and from which seed: `usual` from 0, or what ESPALIER_TEST_GRIDS="first,count"
/// says.
inline std::pair<unsigned, unsigned> grid_seeds(unsigned usual) {
  std::pair<unsigned, unsigned> seeds{0, usual};
  char comma = 0;
  if (const char* text = std::getenv("ESPALIER_TEST_GRIDS"))
    std::istringstream(text) >> seeds.first >> comma >> seeds.second;
  return seeds;
}
