// The costly work in a kernel that only one side of a condition needs, and that a branch can therefore skip.
#pragma once

#include "ir/program.hpp"

namespace espalier::detail::ir {

struct Branch {
  Id condition = 0;
  bool side = true;
  Ids before; ///< The condition, and what the work uses that is needed elsewhere too.
  Ids values;
  Id first_result = 0; ///< Numbers from here on, beyond the program's, stand for `values` where the branch was taken.
};

struct Branches {
  std::vector<Branch> all; ///< By `first_result`.
  /// The instructions that choose, with results of branches as operands.
  std::map<Id, Instruction> choices;

  [[nodiscard]] const Branch& giving(Id result) const;
};

/// Whether an instruction gives the same value whenever it runs, and has no effect.
bool is_pure(const Program& program, Id id);

/// Whether a field of a loop's state is a detail of its fault, which matters only once the flag is set.
bool is_fault_detail(const Instruction& field);

/// For a kernel's own program. `roots` are always needed.
Branches find_branches(const Program& program, const Ids& roots, bool is_scalar);

} // namespace espalier::detail::ir
