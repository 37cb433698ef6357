// Works out where a read lands while one rank walks its range of an axis. That decides what the ranks must exchange.
#pragma once

#include "ir/program.hpp"

namespace espalier::detail::ir {

enum class Motion : std::uint8_t {
  follows, ///< It stays in a range that moves with the rank's own.
  apart,   ///< It stays in a range that does not depend on the rank's own.
  far,     ///< It may land anywhere.
};

/// How `value` moves along the axis of `index`.
Motion motion_of(const Program& program, Id value, Id index);

} // namespace espalier::detail::ir
