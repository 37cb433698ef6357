// The few LLVM passes that kernels need. They arrive as vector code, so no vectorizer runs.
#pragma once

namespace llvm {
class Module;
class TargetMachine;
} // namespace llvm

namespace espalier::detail::codegen {

/// Throws `std::logic_error` for a module that is not valid, on which LLVM itself would end the process.
void optimize_module(llvm::Module& module, llvm::TargetMachine& machine);

} // namespace espalier::detail::codegen
