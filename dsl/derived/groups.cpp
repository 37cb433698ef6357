// Operations that bring equal keys together. Each position on axis 0 holds one key.
#include "derived/rearrange.hpp"
#include "derived/row_keys.hpp"
#include "derived/words.hpp"

namespace espalier::detail::derived {

Fields unique(const Fields& keys, Site site) { return at_positions(keys, dictionary_of(keys, site)[1], site); }

Fields group(const Fields& vector, Site site) {
  const Scalar size = graph::extent(vector[0], 0);
  const auto is_boundary = [&](const Fields& at) {
    const Scalar k = at[0];
    const Scalar is_same =
        are_equal(graph::read(vector, {k - 1}, Bounds::lenient), graph::read(vector, at, Bounds::lenient), site);
    return Fields{k.equals(0) | k.equals(size) | ~is_same, k};
  };
  const Fields marked = graph::generate({size + 1}, is_boundary, site);
  return graph::split(vector, graph::filter({marked[1]}, marked[0], site)[0], Bounds::trusted, site);
}

Fields group_by(const Fields& keys, const Fields& values, Site site) {
  graph::require_first_axis(values[0], site);
  const Fields dictionary = dictionary_of(keys, site);
  const Fields distinct = at_positions(keys, dictionary[1], site);
  const Value count = graph::extent(dictionary[1], 0);
  if (values[0].rank() == 1) return distinct + graph::group(values, dictionary[0], count, site);
  const Fields positions = iota({graph::extent(values[0], 0)}, Type::i64, site);
  const auto members = [&](const Fields& group) { return at_positions(values, group[0], site); };
  return distinct + graph::zip_with(graph::group(positions, dictionary[0], count, site), 1, members, site);
}

Fields major_cell(const Fields& array, const Value& index, Site site) {
  const Fields cell = graph::read(array, {index}, Bounds::lenient, site);
  return array[0].outer_rank() > 1 ? cell : fill({}, cell, site);
}

} // namespace espalier::detail::derived
