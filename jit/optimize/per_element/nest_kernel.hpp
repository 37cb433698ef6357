// Makes the kernel that runs a nest for each element, and the flattened work that stands in for it on huge elements.
#pragma once

#include "optimize/per_element/nest.hpp"

namespace espalier::detail::ir {

/// The elements that are flattened, so that threads can share their work.
struct HugeRows {
  Id is_huge = Program::no; ///< A function of the batch.
  Id may_exist = Program::no;
};

/// Each of `kernels` lists the scalars and the arrays of the nest that one kernel gives. Returns a replacement for each
/// of those, which reads that kernel's outputs.
std::unordered_map<Id, Id> run_nest(Builder builder, const Nest& nest, const std::vector<Ids>& kernels, Cause cause,
                                    const HugeRows& huge = {});

} // namespace espalier::detail::ir
