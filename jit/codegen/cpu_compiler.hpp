// Compiles kernels to machine code for this processor, and loads it. Any number of threads may share one compiler.
#pragma once

#include "ir/kernel.hpp"

#include <memory>
#include <string>

namespace espalier::detail::codegen {

struct LoadedCode {
  KernelFunctions functions;
  std::shared_ptr<void> owner; ///< The code is freed with it.
};

class CpuCompiler {
public:
  /// `cpu` is one of LLVM's names for a processor whose instructions this one has, or "" for this one itself.
  explicit CpuCompiler(const std::string& cpu);

  [[nodiscard]] LoadedCode compile(const ir::Kernel& kernel, Variant variant) const;
  [[nodiscard]] std::string llvm_ir(const ir::Kernel& kernel, Variant variant, const std::string& name) const;
  [[nodiscard]] std::string assembly(const ir::Kernel& kernel, Variant variant, const std::string& name) const;

private:
  struct State;
  std::shared_ptr<State> state_;
};

} // namespace espalier::detail::codegen
