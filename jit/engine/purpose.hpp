// What an engine's options ask of the optimizer.
#pragma once

#include "optimize/lower.hpp"

#include <espalier/options.hpp>

namespace espalier::detail {

Purpose purpose_of(const Options& options, Speculation speculation = Speculation::hoisted_work_succeeds);

} // namespace espalier::detail
