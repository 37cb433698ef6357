// Operations that depend on the order of keys. Each does O(n) work for each word of the keys (see words.hpp).
#include "derived/rearrange.hpp"
#include "derived/scalar.hpp"
#include "derived/words.hpp"

namespace espalier::detail::derived {
namespace {

bool is_one_scalar(const Fields& vector) { return vector.size() == 1 && vector[0].rank() == 1; }

/// The sorting permutation, by one stable sort for each word, from the least significant word up.
Fields order_of(const std::vector<Words>& words, Site site) {
  Fields order;
  for (auto word = words.rbegin(); word != words.rend(); ++word) {
    const Value keys = order.empty() ? word->vector : at_positions({word->vector}, order[0], site)[0];
    order = graph::sort(keys, word->bits, order, /*carries=*/true, site).from(1);
  }
  return order;
}

std::vector<Words> words_for(const Fields& keys, Site site) {
  return is_word(keys) ? std::vector{ordering_word(keys, site)} : sorting_words(keys, site);
}

} // namespace

Fields grade(const Fields& keys, Site site) { return order_of(words_for(keys, site), site); }

Fields nearest(const Fields& keys, Op op, bool from_right, Site site) {
  return {graph::nearest(ordering_word(keys, site).vector, op, from_right, site)};
}

Fields sort_by(const Fields& vector, const Fields& keys, Site site) {
  const std::vector<Words> words = words_for(keys, site);
  if (words.size() > 1 || !is_one_scalar(vector)) return at_positions(vector, order_of(words, site)[0], site);
  const Type type = vector[0].type();
  const Fields payload = convert_each_to({.type = size_of(type) < 4 ? Type::i32 : type}, vector, site);
  const Fields sorted = graph::sort(words[0].vector, words[0].bits, payload, /*carries=*/true, site);
  return convert_each_to({.type = type}, sorted.from(1), site);
}

// An integer can be recovered from its word, so sorting integers needs no payload.
Fields sort(const Fields& vector, Site site) {
  const Type type = vector[0].type();
  if (!is_one_scalar(vector) || is_floating(type)) return sort_by(vector, vector, site);
  const Words words = words_for(vector, site)[0];
  Fields sorted = graph::sort(words.vector, words.bits, {}, /*carries=*/false, site);
  if (size_of(type) >= 4) return sorted;
  const Bits sign = is_signed(type) ? Bits{1} << (words.bits - 1) : 0;
  return graph::zip_with(
      sorted, 1, [&](const Fields& word) { return Fields{(Scalar(word[0]) ^ sign).as(type)}; }, site);
}

} // namespace espalier::detail::derived
