// Loops that count from 0 toward a limit.
#pragma once

#include "ir/program.hpp"

namespace espalier::detail::ir {

struct Count {
  std::size_t field = 0;
  Id limit = 0;
  Ids other_tests; ///< What must hold besides `counter < limit`.
};

std::optional<Count> count_of(const Program& program, const Loop& loop);

/// What each step adds to a field of the state, if that is all that it does to it.
std::optional<Id> increment_of(const Program& program, const Loop& loop, std::size_t field);

} // namespace espalier::detail::ir
