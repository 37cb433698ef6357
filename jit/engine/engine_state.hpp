// What an engine, its compiled functions and its reports share.
#pragma once

#include "cache/program_cache.hpp"
#include "report/profiler.hpp"
#include "threads.hpp"

#include <espalier/engine.hpp>

namespace espalier::detail {

inline constexpr int most_threads = 4096;

/// The value of `ESPALIER_CPU`, which applies to every engine.
std::string chosen_instruction_set();

struct EngineState {
  explicit EngineState(const Options& chosen);
  EngineState(const EngineState&) = delete;
  EngineState& operator=(const EngineState&) = delete;
  ~EngineState();

  /// Replaces this process's `hash_seed` among the scalars by the seed that all ranks share.
  void share_hash_seed(std::span<Bits> scalars) const;
  /// Calls `share_hash_seed`, and finds or compiles the program. Returns null if the target is the interpreter.
  std::shared_ptr<CompiledProgram> prepare(const Listing& listing, std::span<Bits> scalars);
  /// Runs a program. `results` gets one column for each field, so a complex array has two.
  void run(const Listing& listing, CompiledProgram* program, Workspace& workspace, std::vector<Column>& results);
  Table run(const Fields& outputs, bool may_borrow = false);
  [[nodiscard]] Buffer copy_to_host(const Buffer& on_device) const;
  /// Calls `execute_plan`, and turns a kernel's `Failure` into the error that the user sees.
  void run_program(const Listing& listing, CompiledProgram& program, const Arguments& arguments,
                   const gpu::Device* device, FunctionView<Watcher&> execute_plan);

  /// Does work that prepares a run. Other ranks may already be waiting in that run, so if the work throws, they get the
  /// exception too.
  template <class F> decltype(auto) before_run(const F& work) const {
    try {
      return work();
    } catch (...) {
      rethrow_on_all_ranks();
    }
  }
  [[noreturn]] void rethrow_on_all_ranks() const;

  Options options;
  Resources resources;
  CodeCache code;
  DiskCache disk;
  ProgramCache programs;
  ProgramCache exact_programs, frugal_programs; ///< The forms of programs that run after a failure. See `Speculation`.
  Profiler profiler;

private:
  void run_again(const Listing& listing, ProgramCache& cache, Workspace& workspace, std::vector<Column>& results);
  /// `cache` is the cache that `program` came from.
  void run_once(const Listing& listing, ProgramCache& cache, CompiledProgram* program, Workspace& workspace,
                std::vector<Column>& results);
};

} // namespace espalier::detail
