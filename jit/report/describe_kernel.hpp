// What `explain` says about one kernel.
#pragma once

#include "cache/digest.hpp"
#include "ir/halo.hpp"
#include "ir/kernel.hpp"

#include <string>

namespace espalier::detail {

/// The kernel's symbol in gdb and perf, such as `espalier_map_fold_1a2b3c4d`. `digest` is the hash of its bytes before
/// any specialization, so equal kernels have equal names.
std::string kernel_name(const ir::Kernel& kernel, const Digest& digest);

/// What the kernel does and over which space, given each extent as text.
std::string describe_space(const ir::Kernel& kernel, const std::vector<std::string>& extents);

/// The line above the kernels of a pass. `pass` is empty for those of none.
std::string heading_of(std::string_view pass);

/// Such as ", halo [-1..1, 0..2]", or "" if it reads no neighbors.
std::string describe_halo(const ir::Halo& halo);

/// The kernel's work and depth, in terms of its `n` positions.
std::string describe_cost(const ir::Kernel& kernel);

} // namespace espalier::detail
