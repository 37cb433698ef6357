// Finds the loops that gather in each iteration, which is known only after LLVM has simplified the code.
#pragma once

#include "codegen/processor.hpp"

namespace llvm {
class Module;
} // namespace llvm

namespace espalier::detail::codegen {

/// Gives those loops ordinary stores, if runtime/streaming.hpp rules out streaming ones there.
void stop_streaming_beside_gathers(llvm::Module& module, const Tuning& tuning);

} // namespace espalier::detail::codegen
