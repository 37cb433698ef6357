// Finds what reads the arrays that a loop's step overwrites, and takes those reads out of a scatter's way.
#pragma once

#include "ir/builder.hpp"

#include <unordered_set>

namespace espalier::detail::ir {

class StateReaders {
public:
  /// `work` is `all_work` of the program. Unless `fuses`, only views count as inlined where they are read.
  StateReaders(Builder builder, const Ids& work, std::unordered_set<Id> overwritten, bool fuses);

  /// Whether `array` is a map that would read an overwritten array wherever fusion inlines it.
  [[nodiscard]] bool passes_on(Id array) const { return maps_.contains(array); }
  /// The reads in `roots` that differ between positions, and are of overwritten arrays or of such maps.
  [[nodiscard]] Ids reads_in(const Ids& roots) const;

  /// Inlines those of such maps whose elements the scatter takes about once each.
  [[nodiscard]] std::optional<Id> exposed(const Operation& scatter, Id value) const;
  /// Rewrites one of a scatter's values so that the scatter cannot harm what it reads. A read that only some of the
  /// scatter's axes move, such as of a pivot row, is stored first. It is empty if any other read is in the way.
  [[nodiscard]] std::optional<Id> protect(const Operation& scatter, Id value) const;

private:
  mutable Builder builder_;
  const Program& program_;
  std::unordered_set<Id> overwritten_, maps_;
};

} // namespace espalier::detail::ir
