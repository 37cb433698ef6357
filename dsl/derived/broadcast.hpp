// The rules by which arrays of different shapes meet. Shapes are aligned at their last axes, and an axis stretches only
// if the program says so, so the reads that a kernel makes never depend on an extent's value.
#pragma once

#include "derived/scalar.hpp"

#include <functional>

namespace espalier::detail::derived {

/// The shape that arrays of both shapes stretch to, if they agree.
BroadcastShape widest_shape(const BroadcastShape& a, const BroadcastShape& b);
/// Whether an array of the shape `own` can be read at each position of `whole`, which has at least as many axes.
Scalar stretches_to(const BroadcastShape& own, const BroadcastShape& whole);
/// Gives `shape`, whose extents fail with `ShapeError` unless `condition` holds.
BroadcastShape required_shape(const Scalar& condition, BroadcastShape shape, const std::string& format,
                              const Fields& details, Site site);
/// Gives `whole`, whose extents fail unless `value`, a scalar or an array, stretches to it. The names are for messages.
BroadcastShape shape_filled_by(const Value& value, const BroadcastShape& whole, std::string_view value_name,
                               std::string_view whole_name, Site site);

/// The indices in an array of the shape `own` that stand for the position `at` of a shape that it stretches to.
Fields stretched_indices(const BroadcastShape& own, const Fields& at);
/// Reads each field there. A field that is a scalar is the same everywhere.
Fields read_stretched(const Fields& fields, const Fields& at);

/// Gives all arrays among the operands of an elementwise operation one shape, and calls `operation` on them.
Fields broadcast(Operands operands, const std::function<Fields(const std::vector<Fields>&)>& operation, Site site);

} // namespace espalier::detail::derived
