// Carries out a Plan.
#pragma once

#include "backend.hpp"

#include <espalier/column.hpp>

namespace espalier::detail {

struct Arguments {
  std::vector<Bits> scalars;
  std::vector<Buffer> buffers;
  /// Memory for each result, which a kernel writes directly where the size matches. None of it overlaps an input.
  std::span<const Buffer> destinations;
  bool may_borrow = false; ///< A result may be the memory that an input was borrowed from.
};

/// Throws `Failure` when the program fails.
std::vector<Column> execute(const Plan& plan, Arguments arguments, Backend& backend, Resources& resources);

/// The value of each scalar that follows from the arguments without running a kernel or a loop.
std::vector<std::optional<Bits>> known_scalars(const Plan& plan, std::span<const Bits> arguments);

} // namespace espalier::detail
