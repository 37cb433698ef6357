// What an engine, its compiled functions and its reports share.
#pragma once

#include "cache/program_cache.hpp"
#include "report/profiler.hpp"
#include "threads.hpp"

#include <espalier/engine.hpp>

namespace espalier::detail {

inline constexpr int most_threads = 4096;

/// `ESPALIER_CPU`, which every engine follows.
std::string chosen_instruction_set();

struct EngineState {
  explicit EngineState(const Options& chosen);
  EngineState(const EngineState&) = delete;
  EngineState& operator=(const EngineState&) = delete;
  ~EngineState();

  /// Gives all ranks one `hash_seed` among the scalars.
  void share_hash_seed(std::span<Bits> scalars) const;
  /// Null for the interpreter. It calls `share_hash_seed`.
  std::shared_ptr<CompiledProgram> prepare(const Listing& listing, std::span<Bits> scalars);
  /// Leaves a column per field, the two parts of a complex array too.
  void run(const Listing& listing, CompiledProgram* program, Workspace& workspace, std::vector<Column>& results);
  Table run(const Fields& outputs, bool may_borrow = false);
  [[nodiscard]] Buffer copy_to_host(const Buffer& on_device) const;
  /// Gives a `Failure` the name of its cause.
  void run_program(const Listing& listing, CompiledProgram& program, const Arguments& arguments,
                   const gpu::Device* device, FunctionView<Watcher&> execute_plan);

  /// For work that leads to a run, at which other ranks may be waiting. They get its exception too.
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
  ProgramCache exact_programs, frugal_programs; ///< The forms that run after a failure. See `Speculation`.
  Profiler profiler;

private:
  void run_again(const Listing& listing, ProgramCache& cache, Workspace& workspace, std::vector<Column>& results);
  /// `cache` is where `program` comes from.
  void run_once(const Listing& listing, ProgramCache& cache, CompiledProgram* program, Workspace& workspace,
                std::vector<Column>& results);
};

} // namespace espalier::detail
