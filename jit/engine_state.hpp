// What an engine, its compiled functions and its reports share.
#pragma once

#include "cache/program_cache.hpp"

#include <espalier/engine.hpp>

namespace espalier::detail {

struct EngineState {
  explicit EngineState(const Options& chosen);
  EngineState(const EngineState&) = delete;
  EngineState& operator=(const EngineState&) = delete;
  ~EngineState();

  /// Null for the interpreter.
  std::shared_ptr<const CompiledProgram> prepare(const Listing& listing, std::span<const Bits> scalars);
  /// Makes the machine code of each kernel that has only one variant on the CPU. Many kernels share the threads.
  void compile_ahead(const CompiledProgram& program) const;
  /// Gives a column per field, the two parts of a complex array too.
  std::vector<Column> run(const Listing& listing, const CompiledProgram* program, Arguments arguments);
  Table run(const Fields& outputs, bool may_borrow = false);

  Options options;
  Resources resources;
  KernelCache kernels;
  ProgramCache programs;
};

Report make_report(std::shared_ptr<EngineState> engine, const Listing& listing);

} // namespace espalier::detail
