// What an engine, its compiled functions and its reports share.
#pragma once

#include "cache/program_cache.hpp"
#include "calls/runner.hpp"
#include "report/profiler.hpp"
#include "threads.hpp"

#include <espalier/engine.hpp>

namespace espalier::detail {

struct EngineState final : Runner {
  explicit EngineState(const Options& chosen);
  EngineState(const EngineState&) = delete;
  EngineState& operator=(const EngineState&) = delete;
  ~EngineState() override;

  /// Replaces this process's `hash_seed` among the scalars by the seed that all ranks share.
  void share_hash_seed(std::span<Bits> scalars) const;
  /// Calls `share_hash_seed`, and finds or compiles the program. Returns null if the target is the interpreter.
  std::shared_ptr<RunnableProgram> prepare(const Listing& listing, std::span<Bits> scalars) override;
  /// Calls `execute_plan`, and turns a kernel's `Failure` into the error that the user sees.
  void run_program(const Listing& listing, CompiledProgram& program, const Arguments& arguments,
                   const gpu::Device* device, FunctionView<Watcher&> execute_plan);

  CodeCache code;
  ProgramCache programs;
  ProgramCache exact_programs, frugal_programs; ///< The forms of programs that run after a failure. See `Speculation`.
  Profiler profiler;

private:
  ProgramCache& cache_of(Speculation form);
  std::shared_ptr<RunnableProgram> other_form(const Listing& listing, RunnableProgram& usual, Speculation form,
                                              std::span<const Bits> scalars) override;
  void run_form(const Listing& listing, RunnableProgram& runnable, Speculation form, Workspace& workspace,
                std::vector<Column>& results) override;
};

} // namespace espalier::detail
