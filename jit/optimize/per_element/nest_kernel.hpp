// Makes the kernel that runs a nest for each element but the huge ones.
#pragma once

#include "optimize/per_element/huge_rows.hpp"

namespace espalier::detail::ir {

/// Each of `kernels` lists the scalars and the arrays of the nest that one kernel gives. Returns a replacement for each
/// of those, which reads that kernel's outputs.
std::unordered_map<Id, Id> run_nest(Builder builder, const Nest& nest, const std::vector<Ids>& kernels, Cause cause,
                                    const HugeRows& huge = {});

} // namespace espalier::detail::ir
