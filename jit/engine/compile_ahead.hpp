// Compiles in parallel the kernels that a program is expected to launch. Any other is compiled when it is launched.
#pragma once

#include "cache/compiled_program.hpp"

namespace espalier::detail {

/// Which launches are expected to run quick code.
enum class QuickCode : std::uint8_t { never, if_known_small, unless_known_large };

/// `scalars` has the values of those scalars of the Plan that are known. `device` is null for the CPU.
void compile_ahead(CompiledProgram& program, const Constants& scalars, const gpu::Device* device, int requested_threads,
                   QuickCode quick);

} // namespace espalier::detail
