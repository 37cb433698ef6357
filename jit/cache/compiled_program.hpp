// A Plan with its kernels and their machine code, and how it passes to and from the disk.
#pragma once

#include "cache/archive.hpp"
#include "cache/disk_cache.hpp"
#include "cache/planned_kernel.hpp"
#include "optimize/lower.hpp"

#include <algorithm>

namespace espalier::detail {

/// The caches that all programs of an engine share. They outlive the programs.
struct ProgramHome {
  CodeCache& code;
  DiskCache& disk;
  std::optional<double> specialize_after;
};

/// A compiled program holds no node of any graph, so a cache never keeps a user's data alive. It must live in a
/// `shared_ptr`.
class CompiledProgram : public std::enable_shared_from_this<CompiledProgram> {
public:
  /// `key` is its name on the disk.
  CompiledProgram(const ProgramHome& home, const Digest& key, Lowered lowered, Constants values);
  CompiledProgram(const ProgramHome& home, const Digest& key, StoredProgram stored);

  [[nodiscard]] PlannedKernel& kernel(std::size_t number) const {
    return static_cast<PlannedKernel&>(*plan.kernels[number].code);
  }
  [[nodiscard]] bool is_from_disk() const { return is_from_disk_; }
  /// Whether a run may end with `SpeculationFailed`.
  [[nodiscard]] bool speculates() const { return speculates_; }
  /// True for the first call only.
  bool is_first_run() { return !has_run_ && !has_run_.exchange(true); }

  void note_new_code() { has_new_code_ = true; }
  /// These write the program to the disk cache, and never throw.
  void save();
  void save_new_code() {
    if (has_new_code_) save();
  }

  Plan plan;
  std::vector<FailureSite> sites;
  std::vector<ir::Origins> origins; ///< For each kernel, the entries of the listing that it came from.
  Constants constants;

private:
  void add_kernel(std::size_t number, std::shared_ptr<const KernelSource> source);
  [[nodiscard]] StoredProgram stored() const;

  ProgramHome home_;
  Digest key_;
  bool is_from_disk_;
  bool speculates_ = std::ranges::count(sites, Reason::speculation, &FailureSite::reason) > 0;
  std::mutex saving_;
  std::atomic<bool> has_new_code_, has_run_ = false;
};

} // namespace espalier::detail
