// Takes streaming stores out of the loops that they slow down.
#pragma once

namespace llvm {
class Module;
} // namespace llvm

namespace espalier::detail::codegen {

/// On Intel's processors, a gather that follows a streaming store stalls for longer than streaming saves. So a loop
/// that gathers at every step gets ordinary stores.
void stop_streaming_beside_gathers(llvm::Module& module);

} // namespace espalier::detail::codegen
