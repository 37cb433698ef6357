// Gives launches the machine code of an exported function.
#pragma once

#include "calls/exported_format.hpp"

#include <espalier/exported.hpp>

namespace espalier::detail {

class ExportedCode {
public:
  /// Chooses the best instruction set, and links the code to the runtime. Raises `DeviceError`.
  ExportedCode(const ExportedObject& object, const ExportedFunction& function);

  /// The code of a kernel that has these versions. It must not outlive this.
  std::shared_ptr<KernelCode> kernel(const std::vector<std::size_t>& versions);

private:
  class Kernel;
  EntryPoints entry_points(const ExportedVersion& version, const gpu::Device* device);

  const ExportedObject& object_;
  const ExportedFunction& function_;
  std::size_t instruction_set_ = 0; ///< A position in those of the function.
  std::mutex mutex_;
  std::map<std::pair<const gpu::Device*, std::size_t>, LoadedKernel> on_gpu_;
};

} // namespace espalier::detail
