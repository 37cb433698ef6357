// Scalar arithmetic on the host, for a Plan's own scalars and for constant folding. It gives the bits that a kernel
// gives, and never fails: an integer division by zero is 0.
#pragma once

#include <espalier/detail/scalar.hpp>

namespace espalier::detail {

/// Applies `op`, whose first operand has the type `operand`.
Bits evaluate(Op op, Type result, Type operand, Bits a, Bits b = 0, Bits c = 0);

} // namespace espalier::detail
