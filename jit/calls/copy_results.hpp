// Copies results to a destination that kernels could not write to directly.
#pragma once

#include "strides.hpp"
#include <espalier/options.hpp>

#include <span>

namespace espalier::detail {

/// Either side may be on a GPU. A destination that is empty, or that is the result itself, is left alone.
void copy_results(std::span<const Column> to, std::span<const Column> from, const Options& options);

} // namespace espalier::detail
