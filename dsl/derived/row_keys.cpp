// Rows are encoded by their hashes. Each row is then compared with the first that has its hash, and if any differs, all
// of this is repeated with another seed. So the result is exact, and almost always takes one round.
//
// A short row of numbers is packed into two words. Its hash is the first plus a function of the second, so rows with
// equal hashes are equal if their second words are, and their elements need not be read again.
#include "derived/row_keys.hpp"

#include "derived/words.hpp"
#include "library_kernels.hpp"

namespace espalier::detail::derived {
namespace {

// The last byte of the two words holds the length.
constexpr std::int64_t most_packed_bytes = 15;
constexpr Bits not_packed = ~Bits{0};

Scalar mixed(const Scalar& word) {
  const Scalar once = word * hash_factor;
  const Scalar twice = (once ^ (once >> 32)) * hash_factor;
  return twice ^ (twice >> 32);
}

bool is_vector_of_numbers(const Fields& key) { return key.size() == 1 && key[0].rank() == 1; }

Fields for_each(const Scalar& count, Tracer body, Site site) {
  return graph::generate_as({{.extent = count}}, Bounds::trusted, body, site);
}

Scalar sum_over(const Scalar& count, Tracer term, Site site) {
  return reduce(graph::generate({count}, term, site), Op::add, {.type = Type::u64}, 0, site)[0];
}

/// Whether a row fits in two words.
Scalar is_short(const Fields& row) {
  if (!is_vector_of_numbers(row)) return truth_constant(false);
  return Scalar(graph::extent(row[0], 0)) < (most_packed_bytes / size_of(row[0].type())) + 1;
}

/// Gives the hash of a short row, and its second word. For any other row, the second word is `not_packed`.
Fields packed(const Fields& row, const Scalar& seed, Site site) {
  const Scalar none = seed.like(not_packed);
  if (!is_vector_of_numbers(row)) return {none, none};
  const Scalar length = graph::extent(row[0], 0);
  const auto word = [&](int number) {
    const auto term = [&](const Fields& at) {
      const Scalar byte = (Scalar(at[0]) * size_of(row[0].type())).as(Type::u64);
      const Scalar bits = unsigned_form(graph::read(row, at, Bounds::trusted)[0]).as(Type::u64) << ((byte & 7) << 3);
      return Fields{select((byte >> 3).equals(number), bits, bits.like(0))};
    };
    return sum_over(select(is_short(row), length, length.like(0)), term, site);
  };
  const Scalar second = word(1) | (length.as(Type::u64) << 56);
  return {word(0) + mixed(second ^ seed), select(is_short(row), second, none)};
}

/// Compares two keys if `is_wanted`, and otherwise may give anything.
Scalar are_equal_if(const Scalar& is_wanted, const Fields& a, const Fields& b, Site site) {
  Scalar equal = truth_constant(true);
  if (!a[0].is_array()) {
    for (std::size_t k = 0; k < a.size(); ++k) equal = equal & unsigned_form(a[k]).equals(unsigned_form(b[k]));
    return equal;
  }
  const Scalar size = graph::extent(a[0], 0);
  const Scalar same_size = size.equals(graph::extent(b[0], 0));
  const auto each = [&](const Fields& at) {
    return Fields{are_equal(graph::read(a, at, Bounds::trusted), graph::read(b, at, Bounds::trusted), site)};
  };
  return same_size & reduce(graph::generate({select(is_wanted & same_size, size, size.like(0))}, each, site),
                            Op::bit_and, {}, 0, site)[0];
}

/// Whether some row differs from the first that has its code. `seconds` has the second word of each row.
Scalar has_collision(const Fields& keys, const Value& seconds, const Fields& long_rows, const Fields& dictionary,
                     Site site) {
  const auto code_at = [&](const Value& row) { return Scalar(read_leniently({dictionary[0]}, row)[0]).as(Type::i64); };
  const auto second_at = [&](const Fields& row) { return read_leniently({seconds}, row[0]); };
  const Fields by_code = graph::zip_with({dictionary[1]}, 1, second_at, site);
  const auto differs_in_word = [&](const Fields& row) {
    return Fields{~Scalar(second_at(row)[0]).equals(read_leniently(by_code, code_at(row[0]))[0])};
  };
  const auto differs_in_elements = [&](const Fields& row) {
    const Scalar first = read_leniently({dictionary[1]}, code_at(row[0]))[0];
    const Scalar is_later = first < row[0];
    return Fields{is_later & ~are_equal_if(is_later, read_leniently(keys, row[0]), read_leniently(keys, first), site)};
  };
  const auto any = [&](const Fields& mask) -> Scalar { return reduce(mask, Op::bit_or, {}, 0, site)[0]; };
  return any(for_each(graph::extent(seconds, 0), differs_in_word, site)) |
         any(graph::zip_with(long_rows, 1, differs_in_elements, site));
}

} // namespace

// The hash of a text is the sum of its bytes, with a random weight for each position.
Scalar hash_of(const Fields& key, const Scalar& seed, Site site) {
  Scalar hash = seed;
  if (!key[0].is_array()) {
    for (const Value& field : key) hash = mixed(hash ^ unsigned_form(field).as(Type::u64));
    return hash;
  }
  const auto term = [&](const Fields& at) {
    const Fields element = graph::read(key, at, Bounds::trusted);
    const Scalar weight = mixed(seed + Scalar(at[0]).as(Type::u64));
    if (!is_vector_of_numbers(key) || size_of(key[0].type()) > 1) return Fields{hash_of(element, weight, site)};
    return Fields{(Scalar(element[0]).as(Type::u8).as(Type::u64) + 1) * weight};
  };
  return mixed(sum_over(graph::extent(key[0], 0), term, site) + seed);
}

Scalar are_equal(const Fields& a, const Fields& b, Site site) { return are_equal_if(truth_constant(true), a, b, site); }

Fields encode_rows(const Fields& keys, Site site) {
  const Scalar count = graph::extent(keys[0], 0);
  const auto row_at = [&](const Fields& at) { return graph::read(keys, at, Bounds::trusted); };
  const Fields is_long = for_each(count, [&](const Fields& at) { return Fields{~is_short(row_at(at))}; }, site);
  const Fields long_rows = graph::materialize(graph::filter(iota({count}, Type::i64, site), is_long[0], site), site);
  // The state is the codes, the first positions, whether those are wrong, and the seed.
  const auto round = [&](const Fields& state) {
    const Scalar seed = mixed(Scalar(state[3]) + 1);
    const Fields words = for_each(count, [&](const Fields& at) { return packed(row_at(at), seed, site); }, site);
    const auto hash_long_row = [&](const Fields& at) {
      const Value row = read_leniently(long_rows, at[0])[0];
      return Fields{truth_constant(true), row, hash_of(read_leniently(keys, row), seed, site)};
    };
    const Value hashes = graph::overwrite_part({words[0]}, graph::shape(long_rows[0]), hash_long_row, site)[0];
    const Fields dictionary = graph::dictionary_encode(hashes, site);
    return dictionary + Fields{has_collision(keys, words[1], long_rows, dictionary, site), seed};
  };
  const Fields none{fill({count}, {graph::constant(Type::u32, 0)}, site)[0],
                    fill({index_constant(0)}, {index_constant(0)}, site)[0], truth_constant(true),
                    graph::literal(Type::u64, Type::u64, hash_seed())};
  return graph::loop(none, [](const Fields& state) { return Fields{state[2]}; }, round, site).slice(0, 2);
}

} // namespace espalier::detail::derived
