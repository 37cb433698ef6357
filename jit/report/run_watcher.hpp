// Passes on what one run prints, and tells a profiler, if there is one, of each launch.
#pragma once

#include "cache/compiled_program.hpp"
#include "report/profiler.hpp"
#include "report/user_graph.hpp"

namespace espalier::detail {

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
