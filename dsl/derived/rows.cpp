// Cuts vectors into rows. The values stay where they are.
#include "derived/scalar.hpp"

#include <espalier/error.hpp>

namespace espalier::detail::derived {
namespace {

Value as_indices(const Value& integers, Site site) { return convert_each_to({.type = Type::i64}, {integers}, site)[0]; }

} // namespace

Fields rows(const Fields& array, Site site) {
  graph::require_first_axis(array[0], site);
  if (array[0].outer_rank() > 1) return graph::nest(array, 2);
  if (!array[0].is_nested()) return array;
  throw ShapeError(describe(site, "a row of rank 0 cannot hold rows; this array is a vector of rows already"));
}

Fields from_offsets(const Fields& vector, const Value& offsets, Site site) {
  return graph::split(vector, as_indices(offsets, site), Bounds::checked, site);
}

Fields split(const Value& vector, const Value& separator, Site site) {
  const Scalar size = graph::extent(vector, 0);
  const auto is_separator = [&](const Fields& element) { return Fields{Scalar(element[0]).equals(separator)}; };
  const Value ends =
      graph::filter(iota({size}, Type::i64, site), graph::zip_with({vector}, 1, is_separator, site)[0], site)[0];
  const Scalar separators = graph::extent(ends, 0);
  const auto row = [&](const Fields& at) {
    const Scalar k = at[0];
    const Scalar begin = select(k > 0, Scalar(graph::read({ends}, {k - 1}, Bounds::lenient)[0]) + 1, k.like(0));
    return slice({vector}, begin, select(k < separators, graph::read({ends}, at, Bounds::lenient)[0], size), 0, site);
  };
  return graph::generate_as({{.extent = separators + 1}}, Bounds::trusted, row, site);
}

// The offsets are clamped, so that they are safe to use even where the failure turns out not to matter.
Fields unconcat(const Fields& vector, const Value& lengths, Site site) {
  const Scalar size = graph::extent(vector[0], 0);
  const Scalar rows = graph::extent(lengths, 0);
  const Value given = as_indices(lengths, site);
  const auto length_at = [&](const Scalar& row) {
    return select(row < rows, graph::read({given}, {row}, Bounds::lenient)[0], row.like(0));
  };
  const auto clamped = [&](const Fields& at) { return Fields{length_at(at[0]).max(0).min(size)}; };
  const Fields starts =
      graph::scan(graph::generate({rows + 1}, clamped, site), {index_constant(0)}, integer_addition(), 0, false, site);
  // Finds the first wrong row: one of negative length, one that ends too late, or a last row that ends too soon.
  const auto culprit = [&](const Fields& at) {
    const Scalar row = at[0];
    const Scalar length = length_at(row);
    const Scalar room = size - graph::read(starts, at, Bounds::trusted)[0];
    const Scalar is_wrong = (length < 0) | (length > room) | (row.equals(rows - 1) & (length < room));
    return Fields{select(is_wrong, row, rows)};
  };
  const auto offset = [&](const Fields& at) {
    const Scalar start = graph::read(starts, at, Bounds::trusted)[0];
    return Fields{select(rows.equals(at[0]), size, start.max(0).min(size))};
  };
  const Scalar row = reduce(graph::generate({rows + 1}, culprit, site), Op::min, {.type = Type::i64}, 0, site)[0];
  const Value safe = graph::generate({rows + 1}, offset, site)[0];
  const Scalar start = graph::read({safe}, {row}, Bounds::lenient)[0];
  const Value offsets = graph::require(row.equals(rows), safe, ErrorClass::shape,
                                       "row {} of {} has the length {}, but {} of the {} values are left for it",
                                       {row, rows, length_at(row), size - start, size}, site);
  return graph::split(vector, offsets, Bounds::lenient, site);
}

} // namespace espalier::detail::derived
