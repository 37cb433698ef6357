// `index_of`, by a hash table with chaining. The hash table depends only on the `table` argument, so inside an element
// function, a table from outside it is hashed once for all elements.
#include "derived/scalar.hpp"
#include "derived/words.hpp"
#include "library_kernels.hpp"

namespace espalier::detail::derived {
namespace {

Scalar mixed(const Scalar& word) {
  const Scalar once = word * hash_factor;
  const Scalar twice = (once ^ (once >> 32)) * hash_factor;
  return twice ^ (twice >> 32);
}

Fields read_leniently(const Fields& array, const Value& position) {
  return graph::read(array, {position}, Bounds::lenient);
}

/// Hashes a scalar, or a row of any depth.
Scalar hash_of(const Fields& key, const Scalar& seed, Site site) {
  Scalar hash = seed;
  if (!key[0].is_array()) {
    for (const Value& field : key) hash = mixed(hash ^ unsigned_form(field).as(Type::u64));
    return hash;
  }
  const auto each = [&](const Fields& at) {
    return Fields{hash_of(read_leniently(key, at[0]), mixed(seed + Scalar(at[0]).as(Type::u64)), site)};
  };
  return mixed(
      reduce(graph::generate({graph::extent(key[0], 0)}, each, site), Op::add, {.type = Type::u64}, 0, site)[0]);
}

Scalar are_equal(const Fields& a, const Fields& b, Site site) {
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
  return same_size &
         reduce(graph::generate({select(same_size, size, size.like(0))}, each, site), Op::bit_and, {}, 0, site)[0];
}

} // namespace

Fields index_of(const Fields& table, const Fields& keys, Site site) {
  graph::require_first_axis(table[0], site);
  const bool are_scalars = table[0].rank() == 1;
  if (!are_scalars) graph::require_rank(keys[0].rank(), table[0].rank(), site);
  const Fields firsts = graph::classify(identifying_word(table, site).vector, site).from(1);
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

} // namespace espalier::detail::derived
