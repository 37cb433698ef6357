// A run that ranks make together. They first make sure that it is the same one.
#pragma once

#include "engine_state.hpp"
#include "ranks/division.hpp"
#include "report/user_graph.hpp"

namespace espalier::detail {

/// `views` are the strided arguments of a compiled function, of which the listing has only the memory that they span.
void run_on_ranks(EngineState& engine, const Listing& listing, CompiledProgram& program, Workspace& workspace,
                  std::vector<Column>& results, std::span<const Column> views = {});

/// Raises `DistributionError`. `kernel` has the origins of the refused kernel's work.
[[noreturn]] void raise_refusal(const ranks::Refusal& refusal, const UserGraph& graph, const ir::Origins& kernel,
                                const KernelTraits& traits, const Sharing& sharing);

} // namespace espalier::detail
