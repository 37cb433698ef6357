// Shows a program at any stage, for people who work on the optimizer.
#pragma once

#include "ir/program.hpp"

#include <string>

namespace espalier::detail::ir {

std::string print(const Instruction& instruction);
/// One line for each instruction that the program's roots reach.
std::string print(const Program& program);

} // namespace espalier::detail::ir
