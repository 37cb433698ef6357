// What `compare_fusion` finds out about a program.
#pragma once

#include <string>

namespace espalier {

struct FusionComparison {
  /// What one run of the program costs.
  struct Side {
    double seconds = 0; ///< The median of the timed runs, which exclude compiling.
    int kernels = 0;    ///< A kernel inside a loop counts once.
    std::size_t launches = 0;
    std::size_t bytes_moved = 0; ///< What the kernels read and write, estimated as in a profile.
    std::size_t peak_bytes = 0;  ///< The most that arrays hold at once, with the results and without the inputs.
  };

  Side fused, unfused;
  /// Whether the results have the same shapes and values. Floating-point values may differ by rounding.
  bool agree = true;
  /// The largest difference between two floating-point results. It is infinite if only one of them is NaN.
  double largest_difference = 0;

  /// How many times as fast the fused program is.
  [[nodiscard]] double speedup() const { return unfused.seconds / fused.seconds; }
  /// Formats the two sides as a table, followed by the speedup and by whether the results agree.
  [[nodiscard]] std::string text() const;
};

} // namespace espalier
