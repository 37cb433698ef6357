// Sorting, nearest smaller values and dictionary encoding on a GPU, each as a series of launches.
#pragma once

#include "../library_kernels.hpp"
#include "gpu/device.hpp"
#include "gpu/interface.hpp"

namespace espalier::detail::gpu {

void run_library_kernel(const KernelCall& call, const Device& device, const Resources& engine);

/// The distinct steps that a library kernel launches for many keys, in order. It needs no device.
std::vector<LibraryStep> dry_run(const KernelTraits& traits);
/// The same for any number of keys and of rows.
std::vector<LibraryStep> possible_steps(const KernelTraits& traits);

} // namespace espalier::detail::gpu
