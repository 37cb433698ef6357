// Compiles a GPU's LLVM IR for the host. Special registers, barriers, shuffles and accesses to global and shared memory
// become calls into the simulator, and libdevice's functions those of the C library. All else is left as it is.
#pragma once

#include "launch.hpp"

#include <map>

namespace simulator {

/// The module's kernels by name. Raises `std::runtime_error`.
std::map<std::string, Kernel> translate(const std::string& llvm_ir);

} // namespace simulator
