// The meaning of each scalar operation, in plain C++ and with the standard math library. It shares no code with the
// compiled targets, so that it can serve as their oracle.
#pragma once

#include <espalier/detail/scalar.hpp>

namespace espalier::detail {

/// `operand` is the type of the first operand. An integer divisor must not be zero.
Bits interpret_operation(Op op, Type result, Type operand, Bits a, Bits b, Bits c);

} // namespace espalier::detail
