// Orders the instructions of one region, so that an array is overwritten only after everything has read it.
#pragma once

#include "ir/program.hpp"

#include <functional>

namespace espalier::detail::ir {

struct Ordering {
  Ids order;
  bool in_place = true; ///< False if some array is still needed after an instruction that could overwrite it.
};

/// The values that must exist before `id` can start. For a loop, they include the invariant parts of its body.
Ids prerequisites(const Program& program, Id id);

/// Schedules the instructions that `roots` need and that are not yet `available`. `overwrites` gives the arrays whose
/// memory an instruction reuses.
Ordering order_instructions(const Program& program, const Ids& roots, const std::function<bool(Id)>& available,
                            const std::function<Ids(Id)>& overwrites);

/// The arrays that `id` writes to, if it is a single-element scatter or an inner loop within a kernel loop.
Ids written_in_kernel_loop(const Program& program, Id id);

} // namespace espalier::detail::ir
