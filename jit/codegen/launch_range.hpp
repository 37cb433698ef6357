// The range of the launch, as a kernel sees it.
//
// The frame always holds the range. Code that is specialized for the whole space does not read it, and uses constants
// and extents instead. Skeletons ask here, and so need not know which kind of code they emit.
#pragma once

#include "codegen/emitter.hpp"

namespace espalier::detail::codegen {

/// The indices that the launch covers on one axis.
LaneRange launched_indices(Emitter& emitter, std::size_t axis);

/// The inner position at which the launch begins. A scan has no prefix there.
Lanes first_launched_position(const Frame& frame);

/// The position after the last element of a segmented fold that the launch covers.
Lanes end_of_launched_elements(Emitter& emitter);

/// Keeps the offset of a ragged row among the elements that the launch covers. An offset that is out of order may be
/// checked only by the launch of another range, and this one must not read elements that are not in memory.
Lanes clamp_to_launched_elements(const Frame& frame, Lanes offset);

/// Whether the folds end with this launch, so that it applies their initial values and stores their results.
Lanes concludes_folds(const Frame& frame);

/// Whether a launch with filters publishes its prefix even if it has only one block. The runtime reads from that prefix
/// how many elements each filter kept, in order to join the results of several ranges.
bool reports_kept_counts(const Frame& frame);

/// Whether the launch may lack some of the inner positions of its rows.
bool may_cut_rows(const Frame& frame);

} // namespace espalier::detail::codegen
