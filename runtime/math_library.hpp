// Finds SLEEF's deterministic entry points, which give the same bits at every vector width.
#pragma once

#include <espalier/detail/scalar.hpp>

#include <optional>
#include <string>

namespace espalier::detail {

/// Whether the host multiplies and adds in one instruction.
bool host_has_fma();

/// The symbol that computes `op` on `lanes` values of `type`, or "" if SLEEF has none of that width.
std::string math_symbol(Op op, Type type, int lanes, bool fma);

/// The address of a symbol of SLEEF, or null.
void* find_math_symbol(const std::string& name);
/// The address of a function of the C math library, or null.
void* find_c_math_symbol(const std::string& name);

/// The range of arguments in which a function of SLEEF keeps its accuracy. Beyond it, the function overflows early or
/// suffers cancellation.
struct TrustedRange {
  double lowest, highest;
};
/// Empty if the function is accurate everywhere. For `fmod` and `remainder`, the range is that of the quotient.
std::optional<TrustedRange> trusted_range(Op op, Type type);

/// Computes one value, with the same bits as a kernel gives: by SLEEF, or outside its range by the C library.
Bits call_math(Op op, Type type, Bits a, Bits b);

} // namespace espalier::detail
