// The tables in which a GPU's scatters keep the rounding errors of their floating sums. See `gpu::word::roundings`.
#pragma once

#include "codegen/nvptx/skeletons.hpp"

namespace espalier::detail::codegen::nvptx {

/// Whether this launch has the tables.
Lanes keeps_roundings(const Context& context);
/// Adds `error`, a `double`, to what element `at` of an output still lacks.
void keep_rounding(const Context& context, int output, Lanes at, Lanes error);
/// The kernel that adds the tables to the outputs.
void emit_roundings(const Context& context);

} // namespace espalier::detail::codegen::nvptx
