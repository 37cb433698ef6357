// A sparse matrix times a vector. It is one kernel, which stays balanced however long the rows are.
#pragma once

#include <espalier/espalier.hpp>

namespace es = espalier;

/// The matrix is in compressed sparse rows: row `r` has the entries from `offsets[r]` up to `offsets[r + 1]`.
inline es::Vector<double> sparse_product(const es::Vector<std::int64_t>& offsets,
                                         const es::Vector<std::int32_t>& columns, const es::Vector<double>& values,
                                         const es::Vector<double>& x) {
  return es::map(es::from_offsets(es::zip(columns, values), offsets), [&](auto row) {
    const auto [at, entries] = es::unzip(row);
    return es::sum(entries * es::gather(x, at));
  });
}
