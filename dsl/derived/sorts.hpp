// What other derived operations need from the sorts.
#pragma once

#include "derived/words.hpp"

namespace espalier::detail::derived {

/// The stable sorting permutation of these words, or the `payload` in that order if there is one.
Value order_of(const std::vector<Words>& words, const Fields& payload, Site site);

/// Words that sort as the keys do in this direction.
std::vector<Words> directed_words(const Fields& keys, Direction direction, Site site);

/// If `vector` is known to be the result of a sort, tells how it was sorted.
std::optional<SortedFrom> sorted_from(const Fields& vector);
/// Records that for a new node, and returns it.
Fields remembering(Fields sorted, SortedFrom source);

} // namespace espalier::detail::derived
