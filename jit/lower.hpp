// The optimizer as a whole: from a listing to a Plan and its kernels.
#pragma once

#include "listing.hpp"
#include "optimize/faults.hpp"
#include "optimize/kernels.hpp"

namespace espalier::detail {

struct Lowered {
  Plan plan;
  std::vector<ir::KernelUse> kernels;
  std::vector<FailureSite> sites;
};

/// `constants` has the value of each scalar slot that is compiled in. With `ESPALIER_VERIFY` set, each pass is
/// checked, and with `ESPALIER_PRINT`, its result goes to standard error.
Lowered lower(const Listing& listing, const std::vector<std::optional<Bits>>& constants, bool fuse);

} // namespace espalier::detail
