// The meaning of each scalar operation, in plain C++ and with the standard math library. It shares nothing with the
// compiled targets, so that it can judge them.
#pragma once

#include <espalier/detail/scalar.hpp>

namespace espalier::detail {

/// `operand` is the type of the first operand. An integer divisor is not zero.
Bits interpret_operation(Op op, Type result, Type operand, Bits a, Bits b, Bits c);

} // namespace espalier::detail
