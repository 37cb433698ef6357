// NVIDIA's math library, which comes with the CUDA toolkit as LLVM bitcode.
#pragma once

#include <string>

namespace espalier::detail::codegen::nvptx {

/// The file that `ESPALIER_LIBDEVICE` names, or else that of the first toolkit found. Raises `DeviceError`.
std::string find_libdevice();

} // namespace espalier::detail::codegen::nvptx
