// The affine access map: how the indices of a read move as the space around it is walked. Whatever asks whether a read
// is contiguous, transposed or repeated asks this.
//
// The map of `a[2 * j + 1, i]` in the space (i, j) has two indices. The first has the strides (0, 2) and the offset 1,
// and the second has the strides (1, 0). Strides and offsets are polynomials, because extents are known only at run
// time: the position `i * width + j` has the strides (width, 1).
#pragma once

#include "ir/polynomial.hpp"

namespace espalier::detail::ir {

/// One index or position, as `offset + sum(strides[axis] * index[axis]) + rest`.
struct AffineIndex {
  std::vector<Polynomial> strides; ///< One for each axis of the space.
  Polynomial offset = {};
  /// The terms that depend on the space in any other way, such as through a clamp, a division or a load.
  Polynomial rest = {};
  std::uint64_t irregular_axes = 0; ///< A bit for each axis that `rest` depends on.
  bool operator==(const AffineIndex&) const = default;

  [[nodiscard]] bool is_affine() const { return rest.empty(); }
  [[nodiscard]] bool moves_with(std::size_t axis) const;
  [[nodiscard]] std::optional<std::int64_t> constant_stride(std::size_t axis) const {
    return constant_of(strides[axis]);
  }
  /// Whether a step along the axis moves by one element, or by one complex element, in either direction.
  [[nodiscard]] bool is_contiguous_along(std::size_t axis) const;
  /// The axis that the index moves with, if there is exactly one.
  [[nodiscard]] std::optional<std::size_t> only_axis() const;
};

/// One entry for each axis of the array.
using AccessMap = std::vector<AffineIndex>;

inline constexpr std::size_t most_affine_axes = 64;

/// Says whether a factor depends on an axis.
using DependsOnAxis = std::function<bool(Id factor, std::size_t axis)>;

/// Splits a polynomial by the values that stand for the axes of a space.
AffineIndex affine_index(const Polynomial& value, const Ids& axes, const DependsOnAxis& depends);
/// `space` holds the index variable of each axis.
AffineIndex affine_index(const Program& program, Id value, const Ids& space);
AccessMap access_map(const Program& program, const Ids& indices, const Ids& space);

/// The map of reading by `outer` at the positions that `inner` gives. It is empty unless both are affine.
std::optional<AccessMap> compose(const AccessMap& outer, const AccessMap& inner);

/// The map from an element of the array back to the position that reads it. It exists if the read only permutes,
/// reverses and shifts the axes.
std::optional<AccessMap> invert(const AccessMap& map);

/// The axis of the space along which a read steps through single elements of the array's axis `own`, while its other
/// indices stay as they are.
std::optional<std::size_t> contiguous_axis(const AccessMap& map, std::size_t own);

} // namespace espalier::detail::ir
