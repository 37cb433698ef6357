// Turns expressions of open indices into arrays and sums.
#pragma once

#include "derivatives/context.hpp"

namespace espalier::detail::derivatives {

/// A variable that no node binds, and which runs from 0 up to `extent`.
struct OpenAxis {
  Value index, extent;
};
/// The extent of an axis may use the indices of those before it.
using OpenAxes = std::vector<OpenAxis>;

OpenAxes operator+(OpenAxes first, const OpenAxes& second);
OpenAxes axes_over(const Fields& extents);
Fields indices_of(const OpenAxes& axes);
Fields extents_of(const OpenAxes& axes);
/// The axes of an array, and then those of its rows.
OpenAxes all_axes_of(Context& context, Value array);
Scalar is_inside(const Fields& indices, const Fields& shape);
bool is_box(Context& context, const OpenAxes& axes);

/// The arrays of the values at all indices. They are nested where an extent depends on an index.
Fields tabulate(Context& context, const OpenAxes& axes, const Fields& values);
/// The same for one box and one scalar or row. It is an array even if there is no axis.
Value array_over(Context& context, const OpenAxes& box, const Value& element);
/// The sum of a scalar over all indices, or for a `bool`, whether it holds at any.
Value sum_over(Context& context, const OpenAxes& axes, const Value& scalar);
/// The same for the elements of a flat array, along one axis or along all.
Value sum_along(const Value& array, int axis, Site site);

/// Reads through as many levels of rows as there are indices for.
Value element_at(Value array, const Fields& indices, Bounds bounds);
/// The same at the indices of `axes`. It tests them unless the array is known to have their extents.
Value element_on(Context& context, Value array, const OpenAxes& axes);

/// The same with lenient bounds, but it takes the element from the function that makes the array, where that
/// does no work on whole rows.
Value element_behind_generates(Context& context, Value array, Fields indices);

/// Puts values that may be out of range in place of some indices.
Copier with_lenient_reads(Context& context, const Fields& indices, const Fields& values);

/// Zero, or an array without elements.
Value empty_like(const Signature& signature);
Value zeros_like(Context& context, const Value& value);
/// The operator `+` on elements of one field.
inline Combiner addition() { return integer_addition(); }

} // namespace espalier::detail::derivatives
