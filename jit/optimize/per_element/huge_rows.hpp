// Computes the few elements of a nest that are too large for one thread, and that its kernel has skipped. A filter
// lists them, and scatters put their results in their places. All of that is skipped if the list is empty.
#pragma once

#include "optimize/nesting/space.hpp"
#include "optimize/per_element/one_row.hpp"

namespace espalier::detail::ir {

struct HugeRows {
  Id is_huge = Program::no; ///< A function of the batch.
  Id may_exist = Program::no;
  /// Whether a loop of the Plan takes them one after another. Otherwise they are flattened together.
  bool in_turn = false;
};

/// Where the values of one exit are in its output.
struct ExitLayout {
  Id exit = 0;
  Ids own = {}; ///< The indices within an array.
  Id needed = Program::yes;
  Space space = {};
  Ids shape = {}, at = {}; ///< The output's shape, and the indices in it as functions of the batch and `own`.
};

class HugeRowWork {
public:
  /// `rows` is the space of the nest's batch.
  HugeRowWork(Builder builder, const Nest& nest, const Space& rows, const HugeRows& huge);

  /// Gives the outputs of a kernel, with the values of the huge elements filled in.
  Ids fill_in(const std::vector<ExitLayout>& layouts, const Ids& outputs);

private:
  Ids in_turn(const std::vector<ExitLayout>& layouts, const Ids& outputs);
  Id flattened(const ExitLayout& layout, Id output);
  /// The values of the batch for the element at this place in the list.
  Ids batch_at(Id place, Id guard = Program::yes);

  Builder builder_;
  const Program& program_;
  const Nest& nest_;
  const Space& rows_;
  bool in_turn_;
  Id count_ = 0, list_ = 0, any_ = Program::no;
  Id index_ = 0; ///< It runs over the list.
  std::optional<Rewriter> at_index_;
};

} // namespace espalier::detail::ir
