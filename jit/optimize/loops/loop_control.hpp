// Separates the scalar part of a counted loop, which decides how many steps it takes, from its work on arrays.
#pragma once

#include "ir/builder.hpp"
#include "optimize/counted_loop.hpp"

#include <functional>

namespace espalier::detail::ir {

/// The number of the field that says whether a step has failed, or the number of fields if none can fail. The details
/// of the fault are all the fields after it.
std::size_t fault_flag_of(const Program& program, const Loop& loop);

/// The count of a host loop whose counter rises by 1.
std::optional<Count> unit_count_of(const Program& program, const Loop& loop);

/// The value after `steps` steps of a field to which each step adds the same amount.
std::optional<Id> counter_after(Builder builder, const Loop& loop, std::size_t field, Id steps);

struct LoopControl {
  Id steps = 0;
  Ids results; ///< The last value of each field that is not wide.
};

/// Runs the loop without its `wide` fields, as one kernel, or as none if only counters are left. Each step also makes
/// the `checks`, whose values are ignored. It is empty if the other fields need the wide ones, or more than single
/// elements.
std::optional<LoopControl> control_of(Builder builder, const Loop& loop, const Count& count, const Ids& wide,
                                      const std::vector<Raise>& checks);

/// Calls `results_of` on each host loop, from the inside out. If it gives a value for each field, those replace the
/// loop.
void replace_loops(Program& program, const std::function<std::optional<Ids>(const Loop&)>& results_of);

} // namespace espalier::detail::ir
