// Checks what every pass relies on. A violation is a fault of the compiler, never of the user.
#pragma once

#include "ir/program.hpp"

#include <string_view>

namespace espalier::detail::ir {

/// Throws `std::logic_error`, which names `stage` and shows the program.
void verify(const Program& program, std::string_view stage);

} // namespace espalier::detail::ir
