// Passes on what one run prints, and tells a profiler, if there is one, of each launch.
#pragma once

#include "cache/compiled_program.hpp"
#include "report/profiler.hpp"
#include "report/user_graph.hpp"

namespace espalier::detail {

class RunWatcher final : public PrintWatcher {
public:
  RunWatcher(const Listing& listing, const CompiledProgram& program, Profiler* profiler)
      : PrintWatcher(listing, program, profiler != nullptr), program_(program), profiler_(profiler) {}

  void note_launch(const KernelCall& call, std::span<const Buffer> buffers, double seconds) override;

private:
  const CompiledProgram& program_;
  Profiler* profiler_;
  std::optional<UserGraph> graph_;
  std::vector<Profiler::Row*> rows_;
};

} // namespace espalier::detail
