// Estimates whether a run is worth moving to a GPU.
#pragma once

#include "executor.hpp"

namespace espalier::detail {

/// A bus moves about 12 GB/s, in which time 16 cores do some 32 vector lanes' worth of operations per byte.
inline constexpr double least_operations_per_byte = 32;

struct Estimate {
  double operations = 0;
  /// The inputs and the results, and for each launch, what could be moved in the 20 microseconds that it takes.
  double bytes = 0;
  bool is_resident = false; ///< Some input is on the GPU already.
  bool needs_math = false;

  [[nodiscard]] double operations_per_byte() const { return bytes > 0 ? operations / bytes : 0; }
};

Estimate estimate(const Plan& plan, const Arguments& arguments);

} // namespace espalier::detail
