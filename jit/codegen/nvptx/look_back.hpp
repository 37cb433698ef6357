// Decoupled look-back: how a block of a scan learns the total of the blocks before it, within one pass.
//
// The usual scheme combines whatever its predecessors have published so far, which would make floating results depend
// on timing. Here a block reads a fixed set of records instead: the totals of the earlier blocks in its group of 32,
// those of the earlier groups among its 1024 blocks, and the running total before those. One warp reads each kind, all
// at the same time. Only the last kind forms a chain, with one link for every 1024 blocks. Blocks take their numbers
// from an atomic counter (a ticket), so every block that is waited for has started.
//
// A record is cut into 32-bit pieces, each in a 64-bit word with a bit that says that it is there. A word is written
// and read whole, so no fence is needed.
#pragma once

#include "codegen/nvptx/skeletons.hpp"

namespace espalier::detail::codegen::nvptx {

/// The next block of the launch, from a counter that starts at 0. Every thread of the thread block must reach it.
Lanes take_ticket(Builder& builder, Pointer counter);

class LookBack {
public:
  LookBack(const Context& context, const Team& team, Lanes row, Lanes block);

  /// Publishes this block's total, and gives that of the row's earlier blocks. Every thread must reach it. It
  /// does `meanwhile` before it waits, and ends in a barrier.
  Total exchange(const Operator& op, const Total& own, const Builder::Block& meanwhile = [] {});

private:
  [[nodiscard]] Lanes first_record(Lanes level) const;
  [[nodiscard]] Lanes place(Lanes record, int piece) const;
  void publish(int level, const Total& total) const;
  [[nodiscard]] Total await(const Operator& op, Lanes record) const;

  Builder& builder_;
  const Team& team_;
  Pointer words_;
  Lanes block_, blocks_, groups_, row_start_, records_;
  int pieces_ = 0; ///< How many pieces of each record the earlier calls of `exchange` use.
};

} // namespace espalier::detail::codegen::nvptx
