// Stores and scatters on a CPU. Updates that may collide go lane by lane: plainly where no other thread has the
// destination, and otherwise by atomics, or for tuples under a lock.
#pragma once

#include "codegen/writes.hpp"

namespace espalier::detail::codegen {

/// Emits the stores and scatters of one phase at the current position.
void emit_cpu_writes(Emitter& emitter, ir::Phase phase);

} // namespace espalier::detail::codegen
