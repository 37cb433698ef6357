// Carries out a Plan on each of a group's ranks.
#pragma once

#include "executor.hpp"
#include "ranks/parts.hpp"

namespace espalier::detail::ranks {

/// As `execute`, within `Group::together`. Small results are whole, and the others split between rows. Also throws
/// `Refusal`.
void execute_on_ranks(const Plan& plan, Workspace& workspace, Group& group, Resources& resources, Watcher& watcher,
                      std::vector<Column>& results, bool any_rank_may_cancel);

} // namespace espalier::detail::ranks
