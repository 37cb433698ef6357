// Sorting, searching and classifying on a GPU, each as a series of launches.
#pragma once

#include "../routines.hpp"
#include "gpu/device.hpp"
#include "gpu/interface.hpp"

namespace espalier::detail::gpu {

void run_routine(const KernelCall& call, const Device& device, Pool& ledger);

/// The steps that a routine takes on many keys.
std::vector<Variant> steps_of(const KernelTraits& traits);

} // namespace espalier::detail::gpu
