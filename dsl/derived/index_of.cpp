// `index_of`, by a hash table with chaining. The hash table depends only on the `table` argument, so inside an element
// function, a table from outside it is hashed once for all elements.
#include "derived/row_keys.hpp"
#include "derived/words.hpp"
#include "library_kernels.hpp"

namespace espalier::detail::derived {

Fields index_of(const Fields& table, const Fields& keys, Site site) {
  graph::require_first_axis(table[0], site);
  const bool are_scalars = table[0].rank() == 1;
  if (!are_scalars) graph::require_rank(keys[0].rank(), table[0].rank(), site);
  const Fields firsts = dictionary_of(table, site).from(1);
  const Scalar buckets = ((Scalar(graph::extent(firsts[0], 0)) * 2) + 1).min(0xffffffffU);
  const Scalar seed = graph::literal(Type::u64, Type::u64, hash_seed());
  const auto bucket_of = [&](const Fields& key) {
    return ((hash_of(key, seed, site) >> 32) * buckets.as(Type::u64)) >> 32;
  };
  const auto home = [&](const Fields& first) {
    return Fields{bucket_of(read_leniently(table, first[0])).as(Type::u32)};
  };
  const Fields candidates = graph::group(firsts, graph::zip_with(firsts, 1, home, site)[0], buckets, site);

  const auto position = [&](const Fields& at) {
    const Fields key = graph::read(keys, at, Bounds::trusted);
    const Fields row = read_leniently(candidates, bucket_of(key).as(Type::i64));
    // The state is the next candidate and the position that was found.
    const auto test = [&](const Fields& state) {
      return Fields{(Scalar(state[0]) < graph::extent(row[0], 0)) & (Scalar(state[1]) < 0)};
    };
    const auto step = [&](const Fields& state) {
      const Scalar first = read_leniently(row, state[0])[0];
      return Fields{Scalar(state[0]) + 1, select(are_equal(read_leniently(table, first), key, site), first, state[1])};
    };
    return graph::loop({index_constant(0), index_constant(-1)}, test, step, site).from(1);
  };
  return graph::generate(are_scalars ? graph::shape(keys[0]) : Fields{graph::extent(keys[0], 0)}, position, site);
}

Value hashes_of(const Fields& keys, const Value& attempt, Site site) {
  const Scalar seed = (Scalar(attempt) * hash_factor) + graph::literal(Type::u64, Type::u64, hash_seed());
  return graph::zip_with(keys, 1, [&](const Fields& key) { return Fields{hash_of(key, seed, site)}; }, site)[0];
}

Value equals_key_at(const Fields& keys, const Value& others, Site site) {
  const auto is_equal = [&](const Fields& at) {
    const Scalar other = Scalar(read_leniently({others}, at[0])[0]).as(Type::i64);
    return Fields{are_equal(read_leniently(keys, at[0]), read_leniently(keys, other), site)};
  };
  return graph::generate({graph::extent(others, 0)}, is_equal, site)[0];
}

} // namespace espalier::detail::derived
