// A nested array as flat arrays, which is how it enters and leaves a program, and how a loop carries it.
//
// Its parts are the outer extents, then for each level of rows its offsets and any extents, then the scalars at the
// bottom. `Table` keeps the same parts.
#pragma once

#include "node.hpp"

#include <espalier/detail/derived.hpp>

#include <span>

namespace espalier::detail::derived {

/// What cuts a vector into rows.
struct Level {
  Value offsets;
  Fields extents; ///< A vector for each axis of rows that have several.
};

Level level_of(const Value& nested, Site site);
/// The array of this shape whose rows hold `vector`.
Fields with_level(const Fields& vector, const Fields& shape, const Level& level, Site site);

/// With `abbreviated`, the offsets of rows that are known to have one length may be that length instead.
Fields parts_of(const Fields& nested, bool abbreviated);
/// `ranks` has that of the outer axes, then that of each level.
Fields from_parts(const Fields& parts, std::span<const int> ranks);

std::vector<int> level_ranks(int outer_rank, Nesting nesting);
std::vector<int> level_ranks(const Value& nested);

} // namespace espalier::detail::derived
