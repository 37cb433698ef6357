// Finds what reads the arrays that a loop's step overwrites, and takes those reads out of a scatter's way.
#pragma once

#include "ir/builder.hpp"

#include <unordered_map>

namespace espalier::detail::ir {

/// Maps each array that is overwritten to the first instruction that overwrites it. Updates run in that order.
using Overwriters = std::unordered_map<Id, Id>;

class StateReaders {
public:
  /// `work` is `all_work` of the program. Unless `fuses`, only views count as inlined where they are read.
  StateReaders(Builder builder, const Ids& work, Overwriters overwriters, bool fuses);

  /// Considers only the arrays that are overwritten by the time that `update` has run.
  void move_to(Id update) { now_ = update; }

  /// Whether `array` is overwritten, or is a map that would read such an array wherever fusion inlines it.
  [[nodiscard]] bool is_harmed(Id array) const;
  /// The reads of such arrays in `roots` that differ between positions.
  [[nodiscard]] Ids reads_in(const Ids& roots) const;

  /// Inlines those of such maps whose elements the scatter takes about once each.
  [[nodiscard]] std::optional<Id> exposed(const Operation& scatter, Id value) const;
  /// Rewrites one of a scatter's values so that the scatter cannot harm what it reads. A read that only some of the
  /// scatter's axes move, such as of a pivot row, is stored first. It is empty if any other read is in the way.
  [[nodiscard]] std::optional<Id> protect(const Operation& scatter, Id value) const;

private:
  mutable Builder builder_;
  const Program& program_;
  Overwriters overwriters_; ///< It has the maps too.
  Id now_ = ~Id{0};
};

} // namespace espalier::detail::ir
