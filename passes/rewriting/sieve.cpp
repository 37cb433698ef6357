#include "sieve.hpp"

namespace espalier::tree {
namespace {

constexpr std::size_t sieve_fields = 4, field_bits = 16, sieve_entries = 256;
constexpr std::uint64_t root_field = (std::uint64_t{1} << field_bits) - 1;

void admit(std::vector<std::uint64_t>& table, std::optional<std::int64_t> key, std::uint64_t bit) {
  for (std::size_t entry = 0; entry < sieve_entries; ++entry) {
    if (!key || static_cast<std::size_t>(*key) % sieve_entries == entry) table[entry] |= bit;
  }
}

} // namespace

Sieve::Sieve(const std::vector<RuleFacts>& rules) {
  std::vector<std::uint64_t> labels(sieve_entries);
  std::vector<std::uint64_t> values(sieve_entries);
  for (std::size_t number = 0; number < rules.size(); ++number) {
    const Pattern& root = rules[number].rule->from;
    // From the first place whose node the pattern does not fix, anything may come.
    bool is_open = false;
    for (std::size_t place = 0; place < sieve_fields; ++place) {
      const std::uint64_t bit = std::uint64_t{1} << ((place * field_bits) + (number % field_bits));
      const Pattern* part = place == 0 ? &root : place <= root.children.size() ? &root.children[place - 1] : nullptr;
      is_open = is_open || (part != nullptr && part->form == Pattern::Form::siblings);
      if (is_open || part == nullptr) empty_list |= bit;
      if (!is_open && part == nullptr) continue;
      admit(labels, !is_open && part->form == Pattern::Form::term ? std::optional(part->label) : std::nullopt, bit);
      admit(values, is_open ? std::nullopt : part->value, bit);
      const bool has_twin = !is_open && place > 0 && place < root.children.size() && !part->name.empty() &&
                            part->name == root.children[place].name;
      if (!has_twin) without_twin_ |= bit;
      is_open = is_open || root.form == Pattern::Form::subtree;
    }
  }
  by_label_ = use(std::move(labels));
  by_value_ = use(std::move(values));
}

Sieve::Word Sieve::places(const Node& label, const Exp<std::int64_t>& value, const Node& next_label) const {
  constexpr auto last = static_cast<std::int32_t>(sieve_entries - 1);
  return at(by_label_, label & last) & at(by_value_, cast<std::int32_t>(value) & last) &
         cond(label == next_label, ~std::uint64_t{0}, without_twin_);
}

Sieve::Word Sieve::state(const Word& places, const Word& later_siblings) {
  return places & ((later_siblings >> field_bits) | (root_field << ((sieve_fields - 1) * field_bits)));
}

Truth Sieve::may_match(const Word& places, const Word& children) {
  return (places & (children >> field_bits) & root_field) != 0U;
}

} // namespace espalier::tree
