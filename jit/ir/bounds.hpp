// Range analysis of integers. Its proofs let the simplifier remove bounds checks.
#pragma once

#include "ir/program.hpp"

namespace espalier::detail::ir {

/// Whether `0 <= value < extent` is proved for all values of the index variables.
bool is_inside(const Program& program, Id value, Id extent);
bool is_non_negative(const Program& program, Id value);

} // namespace espalier::detail::ir
