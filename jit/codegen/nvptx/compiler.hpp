// Compiles kernels to PTX. It needs no GPU, and any number of threads may call it.
#pragma once

#include "gpu/device.hpp"
#include "gpu/interface.hpp"
#include "ir/kernel.hpp"

namespace espalier::detail::codegen::nvptx {

struct NamedKernel {
  const ir::Kernel* kernel;
  gpu::Schedule schedule;
  std::string name;
};

/// One module, for the newest architecture that LLVM knows and a GPU of this capability runs. Raises `DeviceError`.
gpu::Image compile(std::span<const NamedKernel> kernels, int capability);

} // namespace espalier::detail::codegen::nvptx
