// Checks a Program's invariants between passes.
#pragma once

#include "ir/program.hpp"

#include <string_view>

namespace espalier::detail::ir {

/// Throws `std::logic_error`, naming the pass, unless the program is well typed and well scoped, holds only what
/// `level` allows, and has guards that let no kernel read an array that was skipped.
void verify(const Program& program, Level level, std::string_view pass);

} // namespace espalier::detail::ir
