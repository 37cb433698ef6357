// The reference interpreter. It runs the graph as it was built, one element at a time, and shares no code with the
// optimizer: it is the oracle that the compiled targets are tested against.
#pragma once

#include "scopes.hpp"

#include <espalier/progress.hpp>

namespace espalier::detail {

std::vector<Column> interpret(const Listing& listing, const Arguments& arguments, Pool& pool,
                              const ProgressCallback& progress);

} // namespace espalier::detail
