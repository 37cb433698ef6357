// Keys of any type as unsigned integers, which are all that sorting and classifying know.
//
// Equal keys have equal words. All NaNs are one key, which comes last, and so are both zeros.
#pragma once

#include "derived/scalar.hpp"

namespace espalier::detail::derived {

/// A vector of `uint32_t` or `uint64_t`, of which only the low `bits` are used.
struct Words {
  Value vector;
  int bits = 0;
};

/// The word of one scalar, which is as wide as it.
Scalar unsigned_form(const Scalar& key);

/// Words in the order of the keys, the most significant first. The keys lie on axis 0.
std::vector<Words> sorting_words(const Fields& keys, Site site);
/// One word for each key, in their order.
Words ordering_word(const Fields& keys, Site site);
/// One word for each key, in no particular order.
Words identifying_word(const Fields& keys, Site site);

/// Whether the keys are integers that are wide enough to be used as they are.
bool is_word(const Fields& keys);

} // namespace espalier::detail::derived
