// Names things by their content.
#pragma once

#include <espalier/detail/scalar.hpp>

#include <array>
#include <span>
#include <string_view>

namespace espalier::detail {

/// 128 bits, so that two different things never share one in practice.
using Digest = std::array<Bits, 2>;

Digest digest_of(std::span<const Bits> words);
Digest digest_of(std::string_view bytes);

} // namespace espalier::detail
