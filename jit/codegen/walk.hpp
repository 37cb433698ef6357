// Walks a range of row-major positions in vectors: full ones without a mask, then a masked one where a row ends.
#pragma once

#include "codegen/emitter.hpp"

namespace espalier::detail::codegen {

/// One vector of a walk.
struct Stride {
  Lanes position;                ///< Of lane 0.
  std::optional<Lanes> leftover; ///< How many lanes are active, if not all.
};

/// Lets a row be computed together with the rows below it, by the interior's `rows_below`.
struct RowGroup {
  Lanes is_possible; ///< The walk also covers those rows, and the same part of each.
  Variable done;     ///< How many of the coming rows are computed already. It starts at 0, and lasts through the walk.
};

/// `length` values of `index` from `first` on, of which the first is at `position`.
struct Row {
  ir::Id index = 0;
  Lanes first, length, position;
  std::optional<RowGroup> group = std::nullopt;
  int unrolled = 1; ///< Vectors for each step of the main loop. A power of two.
};

/// Calls `body` for each vector of one row. The other indices must be bound.
void walk_row(Emitter& emitter, const ir::Interior& interior, const Row& row, const ir::Ids& work,
              const std::function<void(const Stride&)>& body);

/// Calls `body` for each row among the positions from `begin` to `end`, with all of `indices` but the last bound.
void for_each_row(Emitter& emitter, const ir::Ids& indices, Lanes begin, Lanes end,
                  const std::function<void(const Row&)>& body);

/// Calls `body` for each vector of those positions, with `indices` bound and the lanes along the last of them. The
/// parts of `work` that do not depend on that index are computed once for each row.
void walk(Emitter& emitter, const ir::Ids& indices, Lanes begin, Lanes end, const ir::Ids& work,
          const std::function<void(const Stride&)>& body, int unrolled = 1);

/// Binds `indices` to one row-major position, the same in all lanes.
void bind_position(Emitter& emitter, const ir::Ids& indices, Lanes position);

} // namespace espalier::detail::codegen
