// How often a read takes each element of its array, which decides whether fusion may inline that array.
#pragma once

#include "ir/program.hpp"

namespace espalier::detail::ir {

/// Whether a read takes each element about once as `space` is walked: it is shifted, transposed, reversed, strided or
/// reshaped, or it is a stencil's read under any boundary rule. A broadcast or a gather may take an element many times.
bool reads_each_once(const Program& program, Id read, const Ids& space);

} // namespace espalier::detail::ir
