// How the optimizer chooses between the two ways to run nested work.
#pragma once

#include <cstdint>

namespace espalier::detail::ir {

struct NestingPolicy {
  enum class Choice : std::uint8_t {
    best,
    flatten,
    per_element,
    alternate, ///< Every other element counts as huge.
    /// Flattens unless that would store arrays far larger than the data.
    least_memory,
  };
  Choice choice = Choice::best;
  /// An element is huge, and is flattened, if it has at least one part in `shares` of all the work, and
  /// `least_parallel` positions that threads could share. Flattening takes several times the instructions, so with a
  /// smaller part it would gain nothing even on a large processor.
  float shares = 16, least_parallel = 1 << 16;
};

/// A GPU has many more threads, and each is far slower.
inline constexpr NestingPolicy nesting_on_gpu{.shares = 1 << 12, .least_parallel = 1 << 10};

} // namespace espalier::detail::ir
