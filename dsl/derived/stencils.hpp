// What stencils and sweeps share.
#pragma once

#include "derived/scalar.hpp"

#include <espalier/stencil.hpp>

namespace espalier::detail::derived {

/// Returns the shape of the first grid, which fails with `ShapeError` if another grid's shape differs.
Fields common_shape(const std::vector<Grid>& grids, Site site);

Neighborhoods neighborhoods(const std::vector<Grid>& grids, const Fields& at, Site site);

/// Calls `function` at a point. Where its reads would cross a side with `boundary::keep`, gives the point's old value.
Fields value_at_point(const PointFunction& function, const Neighborhoods& around);

/// The side that a read at this offset may cross.
const Side& side_toward(const Grid& grid, std::size_t axis, std::int64_t offset);

} // namespace espalier::detail::derived
