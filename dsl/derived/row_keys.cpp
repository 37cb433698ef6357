// Rows are encoded by their hashes. Each row is then compared with the first that has its hash, and if any differs, all
// of this is repeated with another seed. So the result is exact, and almost always takes one round.
#include "derived/row_keys.hpp"

#include "derived/words.hpp"
#include "library_kernels.hpp"

namespace espalier::detail::derived {
namespace {

// A text of at most this many bytes fits in a word beside its length, and then needs no comparison.
constexpr std::int64_t longest_packed_text = 7;

Scalar mixed(const Scalar& word) {
  const Scalar once = word * hash_factor;
  const Scalar twice = (once ^ (once >> 32)) * hash_factor;
  return twice ^ (twice >> 32);
}

bool is_text(const Fields& key) { return key.size() == 1 && key[0].rank() == 1 && size_of(key[0].type()) == 1; }

Scalar sum_over(const Scalar& count, Tracer term, Site site) {
  return reduce(graph::generate({count}, term, site), Op::add, {.type = Type::u64}, 0, site)[0];
}

/// The sum of the bytes times a weight for each position. The weights of a short text are powers of 256. Those of a
/// long one look random, and its hash has the top bit set.
Scalar word_of_text(const Fields& text, const Scalar& seed, Site site) {
  const Scalar length = graph::extent(text[0], 0);
  const Scalar is_short = length < longest_packed_text + 1;
  const auto term = [&](const Fields& at) {
    const Scalar k = Scalar(at[0]).as(Type::u64);
    const Scalar byte = Scalar(graph::read(text, at, Bounds::trusted)[0]).as(Type::u8).as(Type::u64);
    return Fields{byte * select(is_short, k.like(1) << (k * 8), mixed(seed + k + 1))};
  };
  const Scalar sum = sum_over(length, term, site);
  const Scalar size = length.as(Type::u64);
  return select(is_short, sum | (size << 56), (sum + (size * mixed(seed))) | (Bits{1} << 63));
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
    return Fields{are_equal(read_leniently(a, at[0]), read_leniently(b, at[0]), site)};
  };
  return same_size & reduce(graph::generate({select(is_wanted & same_size, size, size.like(0))}, each, site),
                            Op::bit_and, {}, 0, site)[0];
}

} // namespace

Scalar hash_of(const Fields& key, const Scalar& seed, Site site) {
  if (is_text(key)) return mixed(word_of_text(key, seed, site) ^ seed);
  Scalar hash = seed;
  if (!key[0].is_array()) {
    for (const Value& field : key) hash = mixed(hash ^ unsigned_form(field).as(Type::u64));
    return hash;
  }
  const auto each = [&](const Fields& at) {
    return Fields{hash_of(read_leniently(key, at[0]), mixed(seed + Scalar(at[0]).as(Type::u64)), site)};
  };
  return mixed(sum_over(graph::extent(key[0], 0), each, site) + seed);
}

Scalar are_equal(const Fields& a, const Fields& b, Site site) { return are_equal_if(truth_constant(true), a, b, site); }

Fields encode_rows(const Fields& keys, Site site) {
  const Scalar count = graph::extent(keys[0], 0);
  const auto for_each_row = [&](Tracer body) {
    return graph::generate_as({{.extent = count}}, Bounds::trusted, body, site);
  };
  // The state is the codes, the first positions, whether those are wrong, and the seed.
  const auto round = [&](const Fields& state) {
    const Scalar seed = mixed(Scalar(state[3]) + 1);
    const Value words = for_each_row([&](const Fields& at) {
      const Fields row = graph::read(keys, at, Bounds::trusted);
      return Fields{is_text(row) ? word_of_text(row, seed, site) : hash_of(row, seed, site)};
    })[0];
    const Fields dictionary = graph::dictionary_encode(words, site);
    const Fields collisions = for_each_row([&](const Fields& at) {
      const Fields row = graph::read(keys, at, Bounds::trusted);
      const Scalar first =
          read_leniently({dictionary[1]}, Scalar(read_leniently({dictionary[0]}, at[0])[0]).as(Type::i64))[0];
      const Scalar is_hashed =
          is_text(row) ? Scalar(graph::extent(row[0], 0)) > longest_packed_text : truth_constant(true);
      const Scalar is_doubtful = is_hashed & (first < at[0]);
      return Fields{is_doubtful &
                    ~are_equal_if(is_doubtful, row, read_leniently(keys, select(is_doubtful, first, at[0])), site)};
    });
    return dictionary + reduce(collisions, Op::bit_or, {}, 0, site) + Fields{seed};
  };
  const Fields none{fill({count}, {graph::constant(Type::u32, 0)}, site)[0],
                    fill({index_constant(0)}, {index_constant(0)}, site)[0], truth_constant(true),
                    graph::literal(Type::u64, Type::u64, hash_seed())};
  return graph::loop(none, [](const Fields& state) { return Fields{state[2]}; }, round, site).slice(0, 2);
}

} // namespace espalier::detail::derived
