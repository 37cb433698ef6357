// Operations that depend on the order of keys. Each does O(n) work for each word of the keys (see words.hpp).
#include "derived/sorts.hpp"

#include "derived/rearrange.hpp"
#include "derived/scalar.hpp"

#include <algorithm>

namespace espalier::detail::derived {
namespace {

bool is_one_scalar(const Fields& vector) { return vector.size() == 1 && vector[0].rank() == 1; }

/// Flipping all the bits of a word reverses the order of the words, whether or not they are signed.
Bits flipped_bits(const Words& words, Direction direction) {
  return direction == Direction::descending ? ~Bits{0} >> (64 - words.bits) : 0;
}

Fields in_order_of(const Fields& vector, const Fields& keys, Direction direction, Site site) {
  const std::vector<Words> words = directed_words(keys, direction, site);
  if (words.size() > 1 || !is_one_scalar(vector)) return at_positions(vector, order_of(words, {}, site), site);
  const Type type = vector[0].type();
  const Fields payload = convert_each_to({.type = size_of(type) < 4 ? Type::i32 : type}, vector, site);
  return convert_each_to({.type = type}, {order_of(words, payload, site)}, site);
}

// An integer can be recovered from its word, so sorting integers needs no payload.
Fields sorted_integers(const Value& vector, Direction direction, Site site) {
  const Type type = vector.type();
  const Words words = directed_words({vector}, direction, site)[0];
  Fields sorted = graph::sort(words.vector, words.bits, {}, /*carries=*/false, site);
  const Bits sign = is_signed(type) && size_of(type) < 4 ? Bits{1} << (words.bits - 1) : 0;
  const Bits changed = sign ^ flipped_bits(words, direction);
  if (size_of(type) >= 4 && changed == 0) return sorted;
  return graph::zip_with(
      sorted, 1, [&](const Fields& word) { return Fields{(Scalar(word[0]) ^ changed).as(type)}; }, site);
}

// Equal numbers may differ in their bits, and keep their order if they are reversed twice.
Fields sorted_floats(const Value& vector, Direction direction, Site site) {
  const auto directed = [&](const Fields& all) {
    return direction == Direction::descending ? reverse(all, 0, site) : all;
  };
  return directed(graph::sort(directed({vector})[0], width_of(vector.type()), {}, /*carries=*/false, site));
}

} // namespace

// There is one stable sort for each word, from the least significant word up.
Value order_of(const std::vector<Words>& words, const Fields& payload, Site site) {
  if (words.size() == 1) return graph::sort(words[0].vector, words[0].bits, payload, /*carries=*/true, site)[1];
  Fields order;
  for (auto word = words.rbegin(); word != words.rend(); ++word) {
    const Value keys = order.empty() ? word->vector : at_positions({word->vector}, order[0], site)[0];
    order = graph::sort(keys, word->bits, order, /*carries=*/true, site).from(1);
  }
  return payload.empty() ? order[0] : at_positions(payload, order[0], site)[0];
}

std::vector<Words> directed_words(const Fields& keys, Direction direction, Site site) {
  std::vector<Words> all = is_word(keys) ? std::vector{ordering_word(keys, site)} : sorting_words(keys, site);
  for (Words& words : direction == Direction::descending ? all : std::span<Words>{}) {
    const auto flipped = [&](const Fields& word) { return Fields{Scalar(word[0]) ^ flipped_bits(words, direction)}; };
    words.vector = graph::zip_with({words.vector}, 1, flipped, site)[0];
  }
  return all;
}

std::optional<SortedFrom> sorted_from(const Fields& vector) {
  const Node& node = vector[0].node();
  const auto is_sorted = [&](const Value& field) {
    return &field.node() == &node && field.output() >= node.sorted_from->first_output;
  };
  if (!node.sorted_from || !std::ranges::all_of(vector, is_sorted)) return std::nullopt;
  SortedFrom source = *node.sorted_from;
  source.values = with_each(
      vector, [&](const Value& field) { return node.sorted_from->values[field.output() - source.first_output]; });
  return source;
}

Fields remembering(Fields sorted, SortedFrom source) {
  source.first_output = sorted[0].output();
  const_cast<Node&>(sorted[0].node()).sorted_from = std::make_unique<SortedFrom>(std::move(source));
  return sorted;
}

Fields grade(const Fields& keys, Direction direction, Site site) {
  return remembering({order_of(directed_words(keys, direction, site), {}, site)},
                     {.values = iota({graph::extent(keys[0], 0)}, Type::i64, site),
                      .keys = keys,
                      .is_descending = direction == Direction::descending});
}

Fields nearest(const Fields& keys, Op op, bool from_right, Site site) {
  return {graph::nearest(ordering_word(keys, site).vector, op, from_right, site)};
}

Fields sort_by(const Fields& vector, const Fields& keys, Direction direction, Site site) {
  return remembering(in_order_of(vector, keys, direction, site),
                     {.values = vector, .keys = keys, .is_descending = direction == Direction::descending});
}

Fields sort(const Fields& vector, Direction direction, Site site) {
  const bool has_floats = is_floating(vector[0].type());
  if (!is_one_scalar(vector)) return sort_by(vector, vector, direction, site);
  return remembering((has_floats ? sorted_floats : sorted_integers)(vector[0], direction, site),
                     {.values = vector, .keys = vector, .is_descending = direction == Direction::descending});
}

} // namespace espalier::detail::derived
