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

/// The lists of one run. A run that reuses them allocates none.
struct Workspace {
  Arguments arguments;
  std::vector<Bits> scalars, words;
  std::vector<std::int64_t> extents, counts;
  std::vector<Buffer> in_transit;
};

/// Leaves in `results` a column per field, the two parts of a complex array too. Throws `Failure` when the program
/// fails. Either way, `workspace.arguments.buffers` then holds whatever the Plan had not released.
void execute(const Plan& plan, Workspace& workspace, Backend& backend, Resources& resources,
             std::vector<Column>& results);

/// The value of each scalar that follows from the arguments without running a kernel or a loop.
std::vector<std::optional<Bits>> known_scalars(const Plan& plan, std::span<const Bits> arguments);

} // namespace espalier::detail
