// What stored code depends on, besides its program.
#pragma once

#include "cache/machine_code.hpp"

#include <espalier/engine.hpp>

namespace espalier::detail {

/// The linker's hash of this library. Empty if it has none.
const std::string& build_id();

/// A hash of the build, LLVM, the processor, the host's math functions, libdevice, and the options that shape a Plan or
/// its code. A GPU's architecture is in each `Recipe` instead.
Digest platform_of(const Options& options, CodeCache& code);

/// The options that a Plan depends on.
std::string options_for_plans(const Options& options);

} // namespace espalier::detail
