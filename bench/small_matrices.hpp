// Batched products of small matrices whose extents are known only at run time.
#pragma once

#include <espalier/espalier.hpp>

namespace es = espalier;

/// Multiplies each matrix of `a` by the matrix at the same position in `b`.
template <class T> es::Array<T, 3> products(es::Array<T, 3> a, es::Array<T, 3> b) {
  return es::stack(es::zip_with(es::rows(a), es::rows(b), [](auto x, auto y) { return es::matmul(x, y); }));
}
