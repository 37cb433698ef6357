// Names for the ranges that the idiomatic programs use most.
#pragma once

#include <espalier/espalier.hpp>

using espalier::Range;

/// NumPy's `:` and `1:-1`.
inline const Range all{};
inline const Range inner{1, espalier::from_end(1)};
