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
  /// An element is huge, so that threads share it, if it has at least one part in `shares` of all the work, and
  /// `least_parallel` positions that they could share. That takes more passes over memory, so with a smaller part it
  /// would gain nothing even on a large processor.
  float shares = 16, least_parallel = 1 << 16;
  /// Whether huge elements run one after another where they can, and not flattened together.
  bool takes_turns = true;
};

/// A GPU has many more threads, and each is far slower. It may have too many huge elements to launch kernels for each.
inline constexpr NestingPolicy nesting_on_gpu{.shares = 1 << 12, .least_parallel = 1 << 10, .takes_turns = false};

} // namespace espalier::detail::ir
