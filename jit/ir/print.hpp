// Shows a program at any stage, for people who work on the optimizer.
#pragma once

#include "ir/kernel.hpp"

#include <string>

namespace espalier::detail::ir {

std::string print(const Instruction& instruction);
/// One line for each instruction that the program's roots reach.
std::string print(const Program& program);
/// One line for each instruction of the kernel's own program, and then one for each member.
std::string print(const Kernel& kernel);

} // namespace espalier::detail::ir
