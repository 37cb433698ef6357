// Runs many random programs in child processes, so that a crash or a hang costs only its own seed.
#pragma once

namespace random_programs {

/// Prints a line for each seed, which `tests/random/soak.sh` adds up, and a report of each failure. Gives their number.
unsigned soak(unsigned first, unsigned count);

} // namespace random_programs
