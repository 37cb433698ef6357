// Histogram balancing, once with nested arrays and once with flat ones.
#pragma once

#include <espalier/espalier.hpp>

namespace es = espalier;

using Pixels = es::Vector<std::uint8_t>;

/// The new tone for each old one. An all-black image stays as it is.
inline Pixels new_tones(const es::Vector<std::int64_t>& counts) {
  const auto up_to = es::scan(counts, std::plus{});
  const auto lit = es::cast<double>(es::last(up_to) - up_to[0]);
  return es::cast<std::uint8_t>(es::cond(lit > 0, es::cast<double>(up_to - up_to[0]) / lit * 255, 0));
}

inline es::Vector<Pixels> balance_nested(const es::Vector<Pixels>& image) {
  const auto runs = es::group(es::sort(es::concat(image)));
  const Pixels tones = new_tones(es::sparse_to_dense(256, 0, es::map(runs, es::head), es::lengths(runs)));
  return es::map(image, [&](const Pixels& row) { return es::map(row, [&](auto tone) { return tones[tone]; }); });
}

inline es::Matrix<std::uint8_t> balance_flat(const es::Matrix<std::uint8_t>& image) {
  return es::gather(new_tones(es::histogram(image, 256)), image);
}
