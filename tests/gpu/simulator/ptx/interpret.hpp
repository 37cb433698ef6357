// Runs the PTX that a real driver would get, with libdevice and all that LLVM's code generator did to it. Threads,
// barriers and the checks of memory are the same as for LLVM IR.
#pragma once

#include "../launch.hpp"

#include <map>

namespace simulator::ptx {

/// The module's kernels by name. Raises `std::runtime_error` for an instruction that it does not know, even if no
/// thread would reach it.
std::map<std::string, Kernel> kernels_of(std::string_view text);

} // namespace simulator::ptx
