// The blocks of a segmented fold, on any target.
//
// This is a merge path. It lays the elements of all rows end to end, with one extra step after each row, and cuts that
// path into blocks of equal length. Each cut then moves back to a whole number of blocks from the start of its row. So
// a short row is never split, and a long one leaves partial results in neighboring blocks.
#pragma once

#include "codegen/monoid.hpp"

namespace espalier::detail::codegen {

class RowBlock {
public:
  /// The block with this number, on the path through the rows and elements of the launch.
  RowBlock(Emitter& emitter, Lanes number, Lanes length);

  /// The rows that the block has a part of.
  [[nodiscard]] Lanes first_row() const { return begin_.row; }
  [[nodiscard]] Lanes end_row() const;

  /// Binds a row, and gives the positions of this block's part of it.
  [[nodiscard]] std::pair<Lanes, Lanes> enter(Lanes row) const;
  /// Enters each row of the block, and calls `body` with the row and those positions.
  void walk(const std::function<void(Lanes, Lanes, Lanes)>& body) const;
  /// Takes the totals of the block's part of a row. They are the row's result, or if the row is split, a partial
  /// result.
  void deliver(Lanes row, const std::vector<Monoid>& folds, const std::vector<Total>& totals) const;

  /// Whether the block ends a row that others began.
  [[nodiscard]] Lanes ends_long_row() const;
  /// How many partial results that row has, and where each is.
  [[nodiscard]] Lanes parts() const;
  [[nodiscard]] Lanes place_of_part(Lanes part) const;
  /// Stores the totals of the row that is bound, and runs what follows the folds.
  void publish(const std::vector<Monoid>& folds, const std::vector<Total>& totals) const;

private:
  struct Cut {
    Lanes row;
    Lanes skipped; ///< Elements of the row that are before the cut.
  };

  [[nodiscard]] Cut cut_at(Lanes step) const;
  [[nodiscard]] Lanes bound(std::size_t which) const;

  Emitter& emitter_;
  Builder& builder_;
  const ir::Kernel& kernel_;
  Lanes number_, length_;
  LaneRange rows_; ///< The rows of the launch.
  Cut begin_, end_;
};

} // namespace espalier::detail::codegen
