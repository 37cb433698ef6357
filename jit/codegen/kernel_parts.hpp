// The parts of a kernel that skeletons ask for, on any target.
#pragma once

#include "ir/kernel.hpp"

namespace espalier::detail::codegen {

/// Is appended to a kernel's name to name the function that combines its partial results.
inline constexpr const char* finish_suffix = "_finish";

/// What the members of one phase compute at each position.
ir::Ids work_of(const ir::Kernel& kernel, ir::Phase phase);
ir::Ids outer_indices(const ir::Kernel& kernel);
ir::Ids inner_indices(const ir::Kernel& kernel);

/// The product of the extents of `indices`, if they are constants and it is from 1 to `limit`.
std::optional<std::int64_t> constant_size(const ir::Program& program, std::span<const ir::Id> indices,
                                          std::int64_t limit);

} // namespace espalier::detail::codegen
