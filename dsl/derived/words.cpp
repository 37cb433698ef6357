#include "derived/words.hpp"

#include "derived/row_keys.hpp"

#include <algorithm>
#include <span>

namespace espalier::detail::derived {
namespace {

enum class Keep : bool { equality, order };

int bits_of(Type type) { return type == Type::boolean ? 1 : width_of(type); }

template <class Function> Value mapped(const Fields& vectors, Site site, const Function& function) {
  return graph::zip_with(vectors, 1, [&](const Fields& element) { return Fields{function(element)}; }, site)[0];
}

/// Packs the fields of scalar keys into words. Neighboring fields share a word as long as they fit.
std::vector<Words> words_of_scalars(const Fields& keys, Site site) {
  std::vector<Words> words;
  for (std::size_t first = 0, end = 0; first < keys.size(); first = end) {
    int bits = 0;
    for (; end < keys.size() && bits + bits_of(keys[end].type()) <= 64; ++end) bits += bits_of(keys[end].type());
    const Type type = bits <= 32 ? Type::u32 : Type::u64;
    const auto pack = [&](const Fields& fields) {
      Scalar word = unsigned_form(fields[0]).as(type);
      for (const Value& field : fields.from(1)) word = (word << bits_of(field.type())) | unsigned_form(field).as(type);
      return word;
    };
    words.push_back({.vector = mapped(keys.slice(first, end - first), site, pack), .bits = bits});
  }
  return words;
}

/// Replaces each word by a dense `uint32_t` code. With `Keep::order` the code is the number of distinct smaller words.
/// Otherwise it comes from dictionary encoding, which is faster.
Value dense_codes(const Words& words, Keep keep, Site site) {
  if (keep == Keep::equality) return graph::dictionary_encode(words.vector, site)[0];
  const Fields sorted = graph::sort(words.vector, words.bits, {}, /*carries=*/true, site);
  const auto rises = [&](const Fields& at) {
    const Scalar before = graph::read({sorted[0]}, {(Scalar(at[0]) - 1).max(0)}, Bounds::trusted)[0];
    return Fields{(before < at[1]).as(Type::u32)};
  };
  const Fields ranks = graph::scan(imap({sorted[0]}, rises, site), {}, integer_addition(), 0, false, site);
  const Fields shape = graph::shape(sorted[0]);
  const auto place = [&](const Fields& at) {
    return Fields{truth_constant(true)} + graph::read({sorted[1], ranks[0]}, at, Bounds::trusted);
  };
  return graph::scatter(fill(shape, {graph::constant(Type::u32, 0)}, site), shape, place, nullptr, site)[0];
}

Words one_word(const Fields& keys, Keep keep, Site site) {
  if (keys[0].rank() > 1) return {.vector = ranks_of_rows(keys, site), .bits = 32};
  const std::vector<Words> words = words_of_scalars(keys, site);
  Words joined = words[0];
  for (const Words& next : std::span(words).subspan(1)) {
    const Value low = next.bits <= 32 ? next.vector : dense_codes(next, keep, site);
    joined = words_of_scalars({dense_codes(joined, keep, site), low}, site)[0];
  }
  return joined;
}

} // namespace

Scalar unsigned_form(const Scalar& key) {
  const Type type = integer_type(size_of(key.type()), false);
  const Bits sign = Bits{1} << (width_of(type) - 1);
  if (!is_floating(key.type())) return is_signed(key.type()) ? key.as(type) ^ sign : key.as(type);
  const Scalar bits = key.bits_as(type);
  const Scalar magnitude = bits & (sign - 1);
  return select(key.is_nan(), ~bits.like(0), select(bits < sign, magnitude + sign, bits.like(sign) - magnitude));
}

std::vector<Words> sorting_words(const Fields& keys, Site site) {
  return keys[0].rank() > 1 ? std::vector{one_word(keys, Keep::order, site)} : words_of_scalars(keys, site);
}

Fields scalar_keys(const Fields& keys, Site site) {
  return keys[0].rank() > 1 ? Fields{ranks_of_rows(keys, site)} : keys;
}

Scalar comes_before(const Fields& a, const Fields& b) {
  Scalar is_less = Scalar(a[a.size() - 1]) < b[a.size() - 1];
  for (std::size_t k = a.size() - 1; k-- > 0;)
    is_less = select(Scalar(a[k]).equals(b[k]), is_less, Scalar(a[k]) < b[k]);
  return is_less;
}

Fields dictionary_of(const Fields& keys, Site site) {
  graph::require_first_axis(keys[0], site);
  if (keys[0].rank() > 1) return encode_rows(keys, site);
  return graph::dictionary_encode(
      (is_word(keys) ? ordering_word(keys, site) : one_word(keys, Keep::equality, site)).vector, site);
}

bool is_word(const Fields& keys) {
  return keys.size() == 1 && keys[0].rank() == 1 && is_integer(keys[0].type()) && size_of(keys[0].type()) >= 4;
}

Words ordering_word(const Fields& keys, Site site) {
  return is_word(keys) ? Words{.vector = keys[0], .bits = width_of(keys[0].type())} : one_word(keys, Keep::order, site);
}

} // namespace espalier::detail::derived
