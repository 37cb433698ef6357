// Finds the ragged row that holds a position, by a search in the offsets or by following them.
#pragma once

#include "codegen/walk.hpp"

namespace espalier::detail::codegen {

/// The last of the `count` rows from `first` on that starts at or before each position.
Lanes find_row(Builder& builder, Pointer offsets, Lanes first, Lanes count, Lanes position);

/// The same among all rows, for code that visits positions mostly in order. It walks on from the row that it found last
/// time, and searches only after a jump. Lanes that are not `active` get some valid row.
Lanes follow_row(Builder& builder, Pointer offsets, Lanes count, Lanes position, Lanes active);

/// The `walked_rows` of the kernel that `work` needs.
ir::Ids walked_rows_in(const ir::Kernel& kernel, const ir::Ids& work);

struct RowLoads {
  ir::Ids of_row;      ///< The loads that depend on nothing but the row, except that of its start.
  ir::Ids of_elements; ///< The loads of elements whose place in memory one of those gives.
  ir::Ids checks;      ///< The raises on the way to those places, which a prefetch must skip.
};

/// Tracks the current ragged row through a walk from left to right, so that only its start needs a search.
class RowCursors {
public:
  RowCursors(Emitter& emitter, const ir::Ids& work, Lanes begin);

  /// Runs `body` with the row of each lane bound. If the whole vector lies in one row, that is a scalar, which keeps
  /// loads contiguous. Otherwise, what depends only on the row is loaded once for each row, and not gathered.
  void visit(const Stride& stride, const std::function<void()>& body) const;

private:
  struct Cursor {
    ir::Id row_of;
    std::optional<ir::Id> start_load;
    RowLoads loads;
    Pointer offsets;
    Lanes rows;
    Variable row, start, end;
  };

  void bind(const Cursor& cursor, Lanes row, Lanes start) const;
  void step(const Cursor& cursor) const;
  [[nodiscard]] std::vector<Lanes> load_for_row(const Cursor& cursor) const;
  void prefetch_later_row(const Cursor& cursor) const;
  void cross_rows(const Cursor& cursor, Lanes first, Lanes last) const;

  Emitter& emitter_;
  Builder& builder_;
  std::vector<Cursor> cursors_;
};

} // namespace espalier::detail::codegen
