// Restates a nest for a single element that the Plan has picked. Its work then is ordinary work outside all functions,
// which all threads share, and which is as fast as if the user had called the function on that row alone.
#pragma once

#include "ir/rewrite.hpp"
#include "optimize/per_element/nest.hpp"

namespace espalier::detail::ir {

class OneRow {
public:
  OneRow(Builder builder, const Nest& nest, const Ids& exits);

  /// Gives false if the nest has both a `cond` on the whole row and work inside a further function, because a guard
  /// could not skip that work.
  [[nodiscard]] bool is_possible() const;
  /// Gives a rewriter that puts `values` in place of the batch. The work runs only where `guard` holds.
  Rewriter at(const Ids& values, Id guard);

private:
  [[nodiscard]] bool is_for_whole_row(Id id) const { return program_.varies_only_with(id, variables_); }
  Id guarded(Instruction instruction, Id guard);
  /// The condition under which an array exists, as far as that is more than the guard of all work.
  [[nodiscard]] Id exists(Id array, Id guard) const;

  Builder builder_;
  const Program& program_;
  const Nest& nest_;
  Ids work_;
  Ids variables_; ///< The batch, and the states of the loops that the Plan will run.
};

} // namespace espalier::detail::ir
