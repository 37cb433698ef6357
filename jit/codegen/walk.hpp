// Walks a range of row-major positions in vectors: full ones without a mask, then a masked one where a row ends.
#pragma once

#include "codegen/emitter.hpp"

namespace espalier::detail::codegen {

/// One vector of a walk.
struct Stride {
  Lanes position;                ///< Of lane 0.
  std::optional<Lanes> leftover; ///< How many lanes are active, if not all.
};

/// Lets a row take the interior's `rows_below` along.
struct RowGroup {
  Lanes is_possible; ///< The walk goes on to those rows, and to the same part of each.
  Variable done;     ///< How many of the coming rows have been taken along. It lasts through the walk, from 0.
};

/// `length` values of `index` from `first` on, of which the first is at `position`.
struct Row {
  ir::Id index = 0;
  Lanes first, length, position;
  std::optional<RowGroup> group = std::nullopt;
  int unrolled = 1; ///< Vectors for each step of the main loop. A power of two.
};

/// The other indices are bound.
void walk_row(Emitter& emitter, const ir::Interior& interior, const Row& row, const ir::Ids& work,
              const std::function<void(const Stride&)>& body);

/// Binds all of `indices` but the last.
void for_each_row(Emitter& emitter, const ir::Ids& indices, Lanes begin, Lanes end,
                  const std::function<void(const Row&)>& body);

/// Binds `indices`, with the lanes along the last. The parts of `work` that only the others decide are done once a row.
void walk(Emitter& emitter, const ir::Ids& indices, Lanes begin, Lanes end, const ir::Ids& work,
          const std::function<void(const Stride&)>& body, int unrolled = 1);

/// Binds `indices` to one row-major position, the same in all lanes.
void bind_position(Emitter& emitter, const ir::Ids& indices, Lanes position);

} // namespace espalier::detail::codegen
