// Adds up the launches of each kernel, and passes on what a run prints.
#pragma once

#include "cache/compiled_program.hpp"
#include "report/user_graph.hpp"

#include <espalier/profile.hpp>

namespace espalier::detail {

class Profiler {
public:
  struct Row {
    KernelProfile totals;
    /// The most bytes of each input that one position reads. Empty if that has no bound.
    std::vector<std::int64_t> reads;
  };

  /// Equal kernels share a row if they come from the same lines.
  Row& row_for(const KernelSource& source, const KernelCall& call, const std::string& operations);
  void add(Row& row, const KernelCall& call, std::span<const Buffer> buffers, double seconds);
  [[nodiscard]] RunProfile totals() const;
  void reset();

private:
  mutable std::mutex mutex_;
  std::map<std::pair<Digest, std::string>, Row> rows_;
};

/// Of one run. Without a profiler, it only prints.
class RunWatcher final : public Watcher {
public:
  RunWatcher(const Listing& listing, const CompiledProgram& program, Profiler* profiler)
      : Watcher(profiler != nullptr), listing_(listing), program_(program), profiler_(profiler) {}

  void print(std::span<const Bits> words) override;
  void note_lost_lines(std::int64_t count) override;
  void note_launch(const KernelCall& call, std::span<const Buffer> buffers, double seconds) override;

private:
  const Listing& listing_;
  const CompiledProgram& program_;
  Profiler* profiler_;
  std::optional<UserGraph> graph_;
  std::vector<Profiler::Row*> rows_;
};

} // namespace espalier::detail
