// Keeps the elements or rows of a vector that a mask chooses.
#include "derived/scalar.hpp"

#include <espalier/error.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace espalier::detail::derived {

void require_selectable(int rank, Site site) {
  if (rank == 1) return;
  const char* const advice = rank == 2 ? "a.as_rank<2>() to select in each row, or es::flatten(a)" : "es::flatten(a)";
  throw ShapeError(describe(site, fmt::format("an array has rank {} where rank 1 is needed; write {}", rank, advice)));
}

Fields compact(const Fields& vector, const Value& mask, Site site) {
  const bool flat = std::ranges::all_of(vector, [](const Value& field) { return field.rank() == 1; });
  if (flat) return graph::filter(vector, mask, site);
  const Fields positions = iota({graph::extent(vector[0], 0)}, Type::i64, site);
  return gather(vector, graph::filter(positions, mask, site), site);
}

} // namespace espalier::detail::derived
