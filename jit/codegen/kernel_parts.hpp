// The parts of a kernel that skeletons ask for, on any target.
#pragma once

#include "ir/kernel.hpp"

namespace espalier::detail::codegen {

/// How much effort goes into the machine code for a CPU. See `most_quick_positions`.
enum class Tier : std::uint8_t { optimized, quick };

/// What the members of one phase compute at each position.
ir::Ids work_of(const ir::Kernel& kernel, ir::Phase phase);
ir::Ids outer_indices(const ir::Kernel& kernel);
ir::Ids inner_indices(const ir::Kernel& kernel);

/// The product of the extents of `indices`, if they are constants and it is from 1 to `limit`.
std::optional<std::int64_t> constant_size(const ir::Program& program, std::span<const ir::Id> indices,
                                          std::int64_t limit);

} // namespace espalier::detail::codegen
