// Turns keys of any type into unsigned integers, called words, for the library kernels that sort and encode.
// Only a plain ascending sort of floating numbers takes them as they are.
//
// Equal keys have equal words. All NaNs count as one key, which sorts last, and +0 and -0 count as one key.
#pragma once

#include "derived/scalar.hpp"

namespace espalier::detail::derived {

/// A vector of `uint32_t` or `uint64_t`, of which only the low `bits` are used.
struct Words {
  Value vector;
  int bits = 0;
};

/// Maps a scalar to an unsigned integer of the same width, preserving order.
Scalar unsigned_form(const Scalar& key);

/// One or more words for each key, the most significant first, which sort as the keys do. The keys lie on axis 0.
std::vector<Words> sorting_words(const Fields& keys, Site site);
/// Exactly one word for each key, which sorts as the key does.
Words ordering_word(const Fields& keys, Site site);
/// The keys themselves if they are scalars, and otherwise an integer for each row that sorts as the row does.
Fields scalar_keys(const Fields& keys, Site site);
/// Compares two tuples of integers in dictionary order.
Scalar comes_before(const Fields& a, const Fields& b);

/// Whether the keys are integers that are wide enough to be used as they are.
bool is_word(const Fields& keys);

} // namespace espalier::detail::derived
