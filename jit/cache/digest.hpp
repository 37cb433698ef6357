// Names programs and kernels by their content.
#pragma once

#include "ir/kernel.hpp"

namespace espalier::detail {

/// 128 bits, so that two different things never share one in practice.
using Digest = std::pair<Bits, Bits>;

Digest digest_of(std::span<const Bits> words);
Digest digest_of(const ir::Kernel& kernel);

} // namespace espalier::detail
