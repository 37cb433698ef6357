// The versions of one kernel of a Plan: a quick and a generic one for each schedule, and a few that are specialized.
#pragma once

#include "cache/machine_code.hpp"
#include "cache/steady_scalars.hpp"

namespace espalier::detail {

/// What all kernels of an engine share.
struct KernelHome {
  CodeCache& code; ///< It outlives them.
  /// Without it, nothing is compiled in the background, and so there are only generic versions.
  std::optional<double> specialize_after;
};

class PlannedKernel final : public KernelCode {
public:
  PlannedKernel(const KernelHome& home, std::shared_ptr<const KernelSource> source);

  ChosenCode choose(const CodeRequest& request) override;
  void record(const CodeRequest& request, const ChosenCode& chosen, double seconds) noexcept override;

  /// The version that a launch of any scalars would run. It compiles nothing.
  std::shared_ptr<MachineCode> version_for(const CodeRequest& request);
  [[nodiscard]] const KernelSource& source() const { return *source_; }

private:
  struct Version {
    std::shared_ptr<MachineCode> code;
    std::uint64_t last_use = 0;
    bool is_requested = false;
  };

  void read_disk_once();
  Version* best_specialized(const CodeRequest& request);
  Version& best_generic(const CodeRequest& request);
  Version& add(const Recipe& recipe);
  void request_in_background(Version& version, const gpu::Device* device);

  KernelHome home_;
  std::shared_ptr<const KernelSource> source_;
  std::mutex mutex_; ///< Never held while compiling.
  std::vector<Version> versions_;
  /// What the disk had. This keeps it in the `CodeCache`, where `add` finds it.
  std::optional<std::vector<std::shared_ptr<MachineCode>>> stored_;
  std::optional<SteadyScalars> steady_;
  std::uint64_t clock_ = 0;
  std::atomic<bool> has_launched_ = false;
};

} // namespace espalier::detail
