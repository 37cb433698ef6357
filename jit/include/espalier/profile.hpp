// What an engine's kernels have done, if `Options::profile` is set.
#pragma once

#include <string>
#include <vector>

namespace espalier {

struct KernelProfile {
  std::string name;       ///< As `perf` and `gdb` show it.
  std::string work;       ///< Of its first launch, as in "fold over [1000]".
  std::string operations; ///< With their files and lines.
  std::size_t launches = 0;
  double seconds = 0;    ///< Without the wait for machine code.
  std::size_t bytes = 0; ///< Of what it reads and writes, counted once in each launch.

  /// In bytes per second.
  [[nodiscard]] double bandwidth() const { return seconds > 0 ? static_cast<double>(bytes) / seconds : 0; }
};

struct RunProfile {
  std::vector<KernelProfile> kernels; ///< The slowest first.

  /// A table.
  [[nodiscard]] std::string text() const;
};

} // namespace espalier
