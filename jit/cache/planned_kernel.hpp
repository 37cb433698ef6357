// The versions of one kernel of a Plan: a generic one for each schedule, and a few that are specialized.
#pragma once

#include "cache/machine_code.hpp"
#include "cache/steady_scalars.hpp"

namespace espalier::detail {

class CompiledProgram;

class PlannedKernel final : public KernelCode {
public:
  /// Without `specialize_after`, it has only generic versions.
  PlannedKernel(CompiledProgram& program, CodeCache& cache, std::shared_ptr<const KernelSource> source,
                std::optional<double> specialize_after);

  ChosenCode choose(const CodeRequest& request) override;
  void record(const CodeRequest& request, const ChosenCode& chosen, double seconds) noexcept override;

  /// Finds or adds the version with this recipe. It compiles nothing.
  std::shared_ptr<MachineCode> version(const Recipe& recipe);
  /// Marks the versions that are built as saved, and gives them.
  std::vector<std::shared_ptr<MachineCode>> mark_as_saved();
  [[nodiscard]] const KernelSource& source() const { return *source_; }

private:
  struct Version {
    std::shared_ptr<MachineCode> code;
    std::uint64_t last_use = 0;
    bool is_saved = false, is_requested = false;
  };

  Version* best_for(const CodeRequest& request);
  Version& add(const Recipe& recipe);
  void request_in_background(const std::shared_ptr<MachineCode>& code, const gpu::Device* device);

  CompiledProgram& program_;
  CodeCache& cache_;
  std::shared_ptr<const KernelSource> source_;
  std::mutex mutex_; ///< Never held while compiling.
  std::vector<Version> versions_;
  std::optional<SteadyScalars> steady_;
  std::uint64_t clock_ = 0;
};

} // namespace espalier::detail
