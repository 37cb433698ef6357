// Carries out a Plan on each of a group's ranks.
#pragma once

#include "executor.hpp"
#include "ranks/delivery.hpp"

namespace espalier::detail::ranks {

/// As `execute`, within `Group::together`. Small results are whole, and the others split between rows. Also throws
/// `Refusal`.
void execute_on_ranks(const Plan& plan, Workspace& workspace, Group& group, Resources& resources, Watcher& watcher,
                      std::vector<Column>& results, bool any_rank_may_cancel);

/// Replaces the buffer of each array among `columns`. That of the imaginary parts follows that of the real ones.
void replace_buffers(std::span<Column> columns, const std::function<Buffer(const Column&)>& replacement);
std::int64_t row_bytes_of(const Column& column);

} // namespace espalier::detail::ranks
