// The meaning of the PTX instructions that compute one register from others, as NVIDIA's manual of the instruction set
// gives it.
#pragma once

#include "opcode.hpp"

#include <functional>

namespace simulator::ptx {

/// The bits of an operand beyond its type may have any value.
struct Operands {
  Bits a, b, c, d;
  bool* carry; ///< The thread's carry flag.
};
using Formula = std::function<Bits(const Operands&)>;

// These refuse an instruction that they do not know.
Formula integer_formula(Opcode& opcode);
/// An approximate instruction gives the nearest result here, which a GPU may miss by some units in the last place.
Formula floating_formula(Opcode& opcode);
Formula conversion(Opcode& opcode);

} // namespace simulator::ptx
