// A Plan with its kernels, and how it passes to and from the disk.
#pragma once

#include "cache/archive.hpp"
#include "cache/planned_kernel.hpp"
#include "calls/runner.hpp"
#include "optimize/lower.hpp"

namespace espalier::detail {

/// A compiled program holds no node of any graph, so a cache never keeps a user's data alive.
class CompiledProgram final : public RunnableProgram {
public:
  CompiledProgram(const KernelHome& home, StoredProgram stored);

  [[nodiscard]] PlannedKernel& kernel(std::size_t number) const {
    return static_cast<PlannedKernel&>(*plan.kernels[number].code);
  }
  /// True for the first call only.
  bool is_first_run() { return !has_run_ && !has_run_.exchange(true); }

  std::vector<ir::Origins> origins; ///< For each kernel, the entries of the listing that it came from.
  Constants constants;

private:
  std::atomic<bool> has_run_ = false;
};

StoredProgram stored_form(Lowered lowered, Constants constants);

} // namespace espalier::detail
