// What kernels on the CPU may call: the runtime, the math library, and the C library beneath it.
#pragma once

#include <string>

namespace espalier::detail::cpu {

/// The address of such a function, or null.
void* find_import(const std::string& name);

} // namespace espalier::detail::cpu
