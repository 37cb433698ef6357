// The one analysis of indices: how a read relates to the space that it is in, and whether it stays in range.
#pragma once

#include "ir/program.hpp"

namespace espalier::detail::ir {

enum class Access : std::uint8_t {
  same_index,
  offset,  ///< Each index is the space's own plus a constant, under any boundary rule. See `halo_of`.
  affine,  ///< Any other way to read each element about once: shifted, transposed, reversed, strided or reshaped.
  general, ///< May read an element many times.
};

/// Classifies `read` as a function of `indices`.
Access classify(const Program& program, Id read, const Ids& indices);

/// Where an index lands while a range of one axis is walked.
enum class Motion : std::uint8_t {
  follows, ///< In a range that moves with that one.
  apart,   ///< In a range that does not depend on it.
  far,     ///< Anywhere.
};

/// Of `value`, along the axis of `index`.
Motion motion_of(const Program& program, Id value, Id index);

/// Whether `0 <= value < extent` is proved for all values of the index variables.
bool is_inside(const Program& program, Id value, Id extent);
bool is_non_negative(const Program& program, Id value);

} // namespace espalier::detail::ir
