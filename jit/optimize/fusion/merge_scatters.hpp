// `cond(c, update(v, ...), v)` would keep `v` alive beside its update, and so copy it.
#pragma once

#include "ir/builder.hpp"

namespace espalier::detail::ir {

/// Writes a choice between scatters into one array as scatters that may do nothing, which need no copy of it.
std::optional<Id> merge_scatters(Builder& builder, Id condition, Id if_true, Id if_false, Id guard, bool only_updates);

} // namespace espalier::detail::ir
