// What an exported object holds besides machine code. Only the version of the runtime that wrote it can read it.
#pragma once

#include "calls/function_state.hpp"
#include "calls/stored_graph.hpp"
#include "gpu/device.hpp"
#include "kernel_code.hpp"

namespace espalier::detail {

/// The project's version, and a hash of the sources on which an exported object depends.
const char* runtime_version();

/// From the oldest to the newest. A processor that has one of them has all before it.
#if defined(__x86_64__)
inline constexpr std::array known_instruction_sets{"x86-64", "x86-64-v2", "x86-64-v3", "x86-64-v4"};
#else
inline constexpr std::array known_instruction_sets{"generic"};
#endif

/// One kernel, compiled for one schedule and some constant scalars.
struct ExportedVersion {
  AnySchedule schedule;
  Pins pins;
  /// For each instruction set of the function, the position in `ExportedObject::functions` of its body, which its
  /// finish follows. For a GPU, its one position in `ExportedFunction::images`.
  std::vector<std::size_t> positions;
};

struct ExportedProgram {
  Plan plan;
  std::vector<FailureSite> sites;
  std::vector<std::vector<std::size_t>> versions; ///< For each kernel, positions in `ExportedFunction::versions`.
};

struct ExportedTrace {
  ParameterRanks ranks;
  Adaptation adaptation;
  StoredGraph graph;
  std::vector<std::optional<std::size_t>> bindings; ///< The entry of each field of the arguments that is used.
  std::vector<ExportedProgram> forms; ///< By `Speculation`. A program that does not speculate has only the first.
};

struct ExportedFunction {
  std::string name, signature;
  std::vector<std::size_t> instruction_sets; ///< Ascending positions in `known_instruction_sets`.
  int gpu = 0;
  std::vector<std::string> imports;
  std::vector<gpu::Image> images;
  std::vector<ExportedVersion> versions;
  std::vector<ExportedTrace> traces;
};

std::string bytes_of(const ExportedFunction& function);
ExportedFunction exported_function_from(std::string_view bytes);

} // namespace espalier::detail
