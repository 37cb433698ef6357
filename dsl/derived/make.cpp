// Operations that make arrays from nothing but their indices. Each costs O(1) per element and fuses with anything.
#include "derived/scalar.hpp"

#include <numbers>

namespace espalier::detail::derived {
namespace {

Fields element_of(const Fields& values, std::size_t fields, const Scalar& position, std::size_t begin,
                  std::size_t end) {
  if (end - begin == 1) return values.slice(begin * fields, fields);
  const std::size_t middle = begin + ((end - begin) / 2);
  return select_fields(position < middle, element_of(values, fields, position, begin, middle),
                       element_of(values, fields, position, middle, end));
}

/// The output function of SplitMix64.
Scalar scramble(const Scalar& word) {
  const Scalar once = (word ^ (word >> 30)) * 0xbf58476d1ce4e5b9U;
  const Scalar twice = (once ^ (once >> 27)) * 0x94d049bb133111ebU;
  return twice ^ (twice >> 31);
}

/// The number at `position` of the seed's stream, in [0, 1).
Scalar uniform(const Scalar& seed, const Scalar& position, Type type) {
  const Scalar word = scramble(scramble(seed.as(Type::u64)) + ((position.as(Type::u64) + 1) * 0x9e3779b97f4a7c15U));
  if (type == Type::f32) return (word >> 40).as(Type::i32).as(type) * 0x1p-24;
  return ((word >> 12) | to_bits(1.0)).bits_as(type) - 1;
}

} // namespace

Value size(const Value& array) {
  const int rank = array.outer_rank();
  Scalar count = rank == 0 ? index_constant(1) : Scalar(graph::extent(array, 0));
  for (int axis = 1; axis < rank; ++axis) count = count * graph::extent(array, axis);
  return count;
}

Fields fill(const Fields& shape, const Fields& value, Site site) {
  return graph::generate(shape, [&](const Fields&) { return value; }, site);
}

Fields iota(const Fields& shape, Type type, Site site) {
  return graph::generate(shape, [&](const Fields& at) { return Fields{row_major_position(at, shape).as(type)}; }, site);
}

Fields vector_of(const Fields& values, std::size_t count, Site site) {
  const auto element = [&](const Fields& at) { return element_of(values, values.size() / count, at[0], 0, count); };
  return graph::generate({index_constant(static_cast<std::int64_t>(count))}, element, site);
}

Fields linspace(const Value& first, const Value& last, const Value& count, Site site) {
  const Scalar intervals = (Scalar(count) - 1).max(1);
  // The ends are halved first, because the distance between them can overflow.
  const Scalar step = ((Scalar(last) * 0.5) - (Scalar(first) * 0.5)) / intervals.as(first.type());
  const auto element = [&](const Fields& at) {
    const Scalar k = at[0];
    const Scalar between = ((k.as(first.type()) * step) + (Scalar(first) * 0.5)) * 2;
    return Fields{select(k.equals(intervals), last, select(k.equals(0), first, between))};
  };
  return graph::generate({count}, element, site);
}

Fields random_uniform(const Fields& shape, const Value& seed, Type type, Site site) {
  return graph::generate(
      shape, [&](const Fields& at) { return Fields{uniform(seed, row_major_position(at, shape), type)}; }, site);
}

// Applies the Box-Muller transform to two uniform numbers. They come from another stream than `random_uniform` uses for
// this seed.
Fields random_normal(const Fields& shape, const Value& seed, Type type, Site site) {
  const Scalar stream = ~scramble(Scalar(seed).as(Type::u64));
  const auto element = [&](const Fields& at) {
    const Scalar position = row_major_position(at, shape) * 2;
    const Scalar u = uniform(stream, position, type);
    const Scalar radius = ((u.like(1) - u).apply(Op::log) * -2).apply(Op::sqrt);
    return Fields{radius * (uniform(stream, position + 1, type) * (2 * std::numbers::pi)).apply(Op::cos)};
  };
  return graph::generate(shape, element, site);
}

} // namespace espalier::detail::derived
