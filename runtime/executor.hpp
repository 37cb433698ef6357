// Carries out a Plan.
#pragma once

#include "launch.hpp"

#include <espalier/column.hpp>

namespace espalier::detail {

/// What an engine lends to each run.
struct Resources {
  std::shared_ptr<Pool> pool = std::make_shared<Pool>();
  int threads = 0;
  bool specialize = true;
  std::atomic<std::size_t> launches = 0;
};

struct Arguments {
  std::vector<Bits> scalars;
  std::vector<Buffer> buffers;
  /// Memory for each result, which a kernel writes directly where the size matches. None of it overlaps an input.
  std::span<const Buffer> destinations;
};

/// Throws `Failure` when the program fails.
std::vector<Column> execute(const Plan& plan, Arguments arguments, Resources& resources);

/// The value of each scalar that follows from the arguments without running a kernel or a loop.
std::vector<std::optional<Bits>> known_scalars(const Plan& plan, std::span<const Bits> arguments);

} // namespace espalier::detail
