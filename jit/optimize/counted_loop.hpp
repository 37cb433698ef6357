// Recognizes loops that count from 0 toward a limit.
#pragma once

#include "ir/program.hpp"

namespace espalier::detail::ir {

struct Count {
  std::size_t field = 0;
  Id limit = 0;
  Ids other_tests; ///< The other conditions that the loop tests besides `counter < limit`.
};

std::optional<Count> count_of(const Program& program, const Loop& loop);

/// The amount that each step adds to a field of the state, if the step changes that field in no other way.
std::optional<Id> increment_of(const Program& program, const Loop& loop, std::size_t field);

} // namespace espalier::detail::ir
