// A nested array as flat arrays, which is how it enters and leaves a program, and how a loop carries it.
//
// The parts are, in order: the outer extents; for each level of rows, its offsets and any extents; and the scalars of
// the innermost level. `Table` keeps the same parts.
#pragma once

#include "node.hpp"

#include <espalier/detail/derived.hpp>

#include <span>

namespace espalier::detail::derived {

/// One level of nesting, which cuts a vector into rows.
struct Level {
  Value offsets;
  Fields extents; ///< If the rows have several axes, this has a vector of extents for each axis.
};

Level level_of(const Value& nested, Site site);
/// Cuts `vector` into rows by `level`, and arranges those rows in `shape`.
Fields with_level(const Fields& vector, const Fields& shape, const Level& level, Site site);

/// With `abbreviated`, a level whose rows are known to have equal lengths may give that length in place of its offsets.
Fields parts_of(const Fields& nested, bool abbreviated);
/// The inverse of `parts_of`. `ranks` holds the number of outer axes, and then the rank of the rows at each level.
Fields from_parts(const Fields& parts, std::span<const int> ranks);

std::vector<int> level_ranks(int outer_rank, Nesting nesting);
std::vector<int> level_ranks(const Value& nested);

} // namespace espalier::detail::derived
