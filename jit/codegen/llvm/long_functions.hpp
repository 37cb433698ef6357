// Cuts very long functions into parts. LLVM's scheduler and register allocator take quadratic time in the length of
// one.
#pragma once

namespace llvm {
class Module;
} // namespace llvm

namespace espalier::detail::codegen {

void cut_long_functions(llvm::Module& module);

} // namespace espalier::detail::codegen
