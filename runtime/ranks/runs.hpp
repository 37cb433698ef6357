// Merges sorted runs, stably.
#pragma once

#include "kernel_interface.hpp"
#include "ranks/delivery.hpp"

namespace espalier::detail::ranks {

struct Records {
  static Records blank(Pool& pool, const form::Sort& traits, std::int64_t count);

  Buffer keys, payload;
  std::int64_t count = 0;
};

/// Merges the sorted runs of `records`. It overwrites them, and takes as much memory again.
Records merged(const Context& context, const form::Sort& traits, Records records, const Cuts& runs);

} // namespace espalier::detail::ranks
