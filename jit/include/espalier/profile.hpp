// What an engine's kernels have done, if `Options::profile` is set.
#pragma once

#include <string>
#include <vector>

namespace espalier {

struct KernelProfile {
  std::string name;       ///< The name that `perf` and `gdb` show.
  std::string work;       ///< As in "fold over [1000]", or "fold over [1..1000]" if the launches differ.
  std::string operations; ///< The user's operations in it, with their files and lines.
  std::string pass;       ///< The tree pass that it belongs to, such as "fold_constants", or "".
  std::size_t launches = 0;
  double seconds = 0;    ///< The time in all launches, without the wait for machine code.
  std::size_t bytes = 0; ///< The size of what it reads and writes, counted once in each launch.

  /// In bytes per second.
  [[nodiscard]] double bandwidth() const { return seconds > 0 ? static_cast<double>(bytes) / seconds : 0; }
};

/// One step of compilation, summed over all programs or kernels and all threads.
struct CompileProfile {
  std::string stage; ///< "optimizer", "quick code", "optimized code", "GPU code" or "LLVM".
  std::string name;  ///< A pass of the optimizer, or a step of LLVM such as "machine code".
  std::size_t count = 0;
  double seconds = 0;
};

struct RunProfile {
  std::vector<KernelProfile> kernels;      ///< The slowest first.
  std::vector<CompileProfile> compilation; ///< The slowest first.

  /// Formats the profile as a table, in which the kernels of each pass stand together, and then the steps of
  /// compilation.
  [[nodiscard]] std::string text() const;
};

} // namespace espalier
