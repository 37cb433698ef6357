// The order of the keys that the library's sort takes: integers, and floating numbers that carry no payload. All NaNs
// count as one key, which sorts last, and +0 and -0 count as one key.
#pragma once

#include "kernel_traits.hpp"

#include <limits>

namespace espalier::detail {

/// Maps the bits of keys to unsigned words that sort as the keys do. `Word` has the size of a key.
template <class Word> class KeyOrder {
public:
  explicit KeyOrder(Type type) : bias_(static_cast<Word>(bias_of(type))), is_floating_(is_floating(type)) {}

  /// Equal keys have equal words.
  [[nodiscard]] Word word(Word key) const {
    if (!is_floating_) return key ^ bias_;
    return (key & ~sign) > infinity ? ~Word{0} : key < sign ? key + sign : Word{0} - key;
  }

  /// Floating keys can be recovered from these words, which part the two zeros and put the NaNs in some order.
  static Word exact_word(Word key) {
    return (key ^ (Word{0} - (key / sign)) ^ (key < sign ? sign : 0)) - negative_nans;
  }
  static Word key_of(Word exact) {
    const Word flipped = exact + negative_nans;
    return flipped < sign ? ~flipped : flipped ^ sign;
  }

private:
  using Floating = std::conditional_t<sizeof(Word) == 4, float, double>;
  static constexpr Word sign = ~(std::numeric_limits<Word>::max() >> 1U);
  static constexpr Word negative_nans = (Word{1} << (std::numeric_limits<Floating>::digits - 1)) - 1;
  static constexpr Word infinity = sign - 1 - negative_nans;

  Word bias_;
  bool is_floating_;
};

} // namespace espalier::detail
