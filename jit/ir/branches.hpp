// Finds the costly work in a kernel that only one side of a condition needs, so that a branch can skip it. For example,
// `select(c, exp(x), 0)` need not compute `exp(x)` for a vector in which no lane has `c` set.
#pragma once

#include "ir/operations.hpp"
#include "ir/program.hpp"

namespace espalier::detail::ir {

/// Work that has to run only where `condition` equals `side`.
struct Branch {
  Id condition = 0;
  bool side = true;
  /// What must be computed before the branch: its condition, and the values that it shares with other code.
  Ids before;
  Ids values;
  /// The ids from this one on, which are beyond those of the program, stand for `values` as the branch leaves them.
  Id first_result = 0;
};

struct Branches {
  std::vector<Branch> all; ///< Sorted by `first_result`.
  /// Replacements for the instructions that choose between sides. Their operands include the results of branches.
  std::map<Id, Instruction> choices;

  [[nodiscard]] const Branch& giving(Id result) const;
};

/// Whether an instruction gives the same value whenever it runs, and has no effect.
bool is_pure(const Program& program, Id id);

/// Whether a field of a loop's state is a detail of its fault, which matters only once the flag is set.
bool is_fault_detail(const Instruction& field);

/// If a loop runs only while a field of its state is true, and its step makes that false, gives that field. Such a loop
/// is a branch.
std::optional<Id> flag_of_single_step(const Program& program, const Loop& loop);

/// Takes the program of an extracted kernel. `roots` are needed whatever the conditions are.
Branches find_branches(const Program& program, const Ids& roots, bool is_scalar);

} // namespace espalier::detail::ir
