// Turns a host loop that only reads and updates single elements into a kernel loop. The whole loop then takes one
// launch, instead of one for each update. Unlike the loops of one element, which copy their arrays to scratch memory,
// it updates the Plan's buffers, so it costs only its steps.
//
//   host_loop { v = update(v, i, v[i - 1] + 1) }   becomes   kernel_loop { v[i] = v[i - 1] + 1 }
#pragma once

#include "ir/builder.hpp"

namespace espalier::detail::ir {

/// Whether the steps of a loop do no array work but to read and update single elements.
bool only_touches_elements(const Program& program, const Loop& loop);

/// Takes a loop that only reads and updates single elements. Gives it as a kernel loop, if each of its arrays can be
/// updated in place.
std::optional<Loop> as_kernel_loop(Builder builder, const Loop& loop);

} // namespace espalier::detail::ir
