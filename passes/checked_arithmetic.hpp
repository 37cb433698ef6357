// Arithmetic on 64-bit integers that tells where it would overflow or divide by zero, for rules and for constant
// folding.
#pragma once

#include <espalier/espalier.hpp>

namespace espalier::tree {

/// An integer that may not exist.
struct PartialInteger {
  Exp<std::int64_t> value;
  Exp<bool> exists;
};

namespace checked_integers {

using Operand = const Exp<std::int64_t>&;

inline PartialInteger add(Operand a, Operand b) { return {a + b, ((a ^ (a + b)) & (b ^ (a + b))) >= 0}; }
inline PartialInteger subtract(Operand a, Operand b) { return {a - b, ((a ^ b) & (a ^ (a - b))) >= 0}; }

// A product that has wrapped is off by a multiple of 2^64, which is far more than the rounding error of a `double`.
inline PartialInteger multiply(Operand a, Operand b) {
  return {a * b, abs((cast<double>(a) * cast<double>(b)) - cast<double>(a * b)) < 0x1p62};
}

// All divisions share one instruction.
inline PartialInteger quotient(Operand a, Operand b) {
  const Exp<bool> exists = (b != 0) & ((a != INT64_MIN) | (b != -1));
  return {a / cond(exists, b, 1), exists};
}

inline PartialInteger remainder(Operand a, Operand b) {
  const auto [whole, exists] = quotient(a, b);
  return {cond(exists, a - (whole * b), 0), b != 0};
}

inline PartialInteger modulo(Operand a, Operand b) {
  const auto [rest, exists] = remainder(a, b);
  return {rest + cond((rest != 0) & ((a ^ b) < 0), b, 0), exists};
}

inline PartialInteger lesser(Operand a, Operand b) { return {min(a, b), true}; }
inline PartialInteger greater(Operand a, Operand b) { return {max(a, b), true}; }

} // namespace checked_integers
} // namespace espalier::tree
