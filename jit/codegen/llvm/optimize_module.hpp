// The steps of compilation that all targets share.
#pragma once

#include <mutex>
#include <string>

namespace llvm {
class Module;
class TargetMachine;
} // namespace llvm

namespace espalier::detail::codegen {

/// With `ESPALIER_VERIFY` set, it throws `std::logic_error` for a module that is not valid.
void require_valid(const llvm::Module& module);
void optimize_module(llvm::Module& module, llvm::TargetMachine& machine, const char* pipeline);

std::string assembly_of(llvm::Module& module, llvm::TargetMachine& machine);

/// Held while a target is added to LLVM's registry.
std::mutex& registry_mutex();

} // namespace espalier::detail::codegen
