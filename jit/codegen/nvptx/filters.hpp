// The filters of one block. Each warp packs the elements that it keeps into the start of its own part of a column, and
// copies them out in one run when it knows how many come before them.
#pragma once

#include "codegen/nvptx/columns.hpp"

namespace espalier::detail::codegen::nvptx {

class Filters {
public:
  Filters(const Context& context, const Team& team, ColumnMemory& memory);

  /// Leaves the elements of one step in the columns, and notes which are kept.
  void fill(Lanes step, Lanes slot) const;
  /// Every thread of the thread block must reach it.
  void copy_out(LookBack* look_back) const;

private:
  struct Field {
    ir::Id element;
    int output;
    Pointer column;
  };
  /// The filters that have one condition.
  struct Selection {
    ir::Id keep;
    Variable kept; ///< A bit for each of this thread's elements.
    std::vector<Field> fields = {};
  };

  [[nodiscard]] Lanes is_kept(const Selection& selection, int item) const;
  /// For each step, the place in the warp's part of this thread's first kept element, and then the warp's count.
  [[nodiscard]] std::vector<Lanes> places_of(const Selection& selection) const;
  void pack(const Selection& selection, Pointer part, const std::vector<Lanes>& places) const;

  const Context& context_;
  Builder& builder_;
  Emitter& emitter_;
  const Team& team_;
  int lanes_, run_;
  std::vector<Selection> selections_;
};

} // namespace espalier::detail::codegen::nvptx
