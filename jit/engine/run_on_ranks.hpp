// Runs a program on all ranks together, after checking that all of them run the same one.
#pragma once

#include "engine/engine_state.hpp"
#include "ranks/division.hpp"
#include "report/user_graph.hpp"

namespace espalier::detail {

void run_on_ranks(EngineState& engine, const Listing& listing, ProgramCache& cache, CompiledProgram& program,
                  Workspace& workspace, std::vector<Column>& results);

/// Raises `DistributionError`. `kernel` has the origins of the refused kernel's work.
[[noreturn]] void raise_refusal(const ranks::Refusal& refusal, const UserGraph& graph, const ir::Origins& kernel,
                                const KernelTraits& traits, const Sharing& sharing);

} // namespace espalier::detail
