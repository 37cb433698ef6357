// Makes the LLVM module of one kernel for a CPU. The JIT and the writer of object files share this.
#pragma once

#include "codegen/kernel_parts.hpp"
#include "codegen/processor.hpp"
#include "ir/kernel.hpp"

#include <espalier/error.hpp>

#include <llvm/ExecutionEngine/Orc/JITTargetMachineBuilder.h>
#include <llvm/IR/Module.h>

namespace espalier::detail::codegen {

inline void require(llvm::Error error) {
  if (error) throw DeviceError("LLVM cannot make code for this processor: " + llvm::toString(std::move(error)));
}

template <class T> T require(llvm::Expected<T> value) {
  require(value.takeError());
  return std::move(*value);
}

/// Starts LLVM, and adds the settings that all kernels need.
llvm::orc::JITTargetMachineBuilder for_kernels(llvm::orc::JITTargetMachineBuilder description);
Processor target_of(const llvm::TargetMachine& machine);

inline const char* stage_of(Tier tier) { return tier == Tier::quick ? "quick code" : "optimized code"; }

struct ModuleRequest {
  const ir::Kernel& kernel;
  const cpu::Schedule& schedule;
  const std::string& name;
  Tier tier = Tier::optimized;
};

/// Emits the kernel and simplifies it.
std::unique_ptr<llvm::Module> module_of(const ModuleRequest& request, llvm::LLVMContext& context,
                                        llvm::TargetMachine& machine, const Processor& target);

} // namespace espalier::detail::codegen
