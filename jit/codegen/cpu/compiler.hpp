// Compiles kernels to machine code for this processor, and loads it. Any number of threads may share one compiler.
#pragma once

#include "codegen/kernel_parts.hpp"
#include "ir/kernel.hpp"
#include "kernel_code.hpp"

#include <memory>
#include <string>

namespace espalier::detail::codegen {

const char* llvm_version();

class CpuCompiler {
public:
  /// `cpu` is one of LLVM's names for a processor whose instructions this one has, or "" for this one itself.
  explicit CpuCompiler(const std::string& cpu);
  /// For any processor whose target is registered with LLVM. Its code cannot be loaded.
  CpuCompiler(const std::string& triple, const std::string& cpu);

  /// The processor's name and features.
  [[nodiscard]] std::string processor() const;
  /// The lanes of a vector, which decide how floating sums are grouped.
  [[nodiscard]] int lanes() const;

  /// Gives an object file.
  [[nodiscard]] std::string compile(const ir::Kernel& kernel, const cpu::Schedule& schedule, const std::string& name,
                                    Tier tier = Tier::optimized) const;
  [[nodiscard]] std::string llvm_ir(const ir::Kernel& kernel, const cpu::Schedule& schedule,
                                    const std::string& name) const;
  [[nodiscard]] std::string assembly(const ir::Kernel& kernel, const cpu::Schedule& schedule,
                                     const std::string& name) const;

  /// Loads an object file, and registers its functions with gdb and perf under the names that they were compiled with.
  /// Raises `DeviceError`.
  [[nodiscard]] LoadedKernel load(const std::string& object) const;

private:
  struct State;
  std::shared_ptr<State> state_;
};

} // namespace espalier::detail::codegen
