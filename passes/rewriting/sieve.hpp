// Tells in a few instructions, and without a branch, that no rule matches a node. It is a bottom-up tree automaton
// (Hoffmann and O'Donnell, JACM 1982) for the roots of the patterns and their first three children.
//
// A word has a field for each of those four places, and each field has a bit for each rule. A node's *places* are those
// that its label and value suit. The *state* of a list of siblings has the places at which the whole list could start.
// Many rules share a bit, and many labels an entry of a table, which only lets more nodes through.
#pragma once

#include "../unchecked.hpp"
#include "rule_facts.hpp"

namespace espalier::tree {

class Sieve {
public:
  using Word = Exp<std::uint64_t>;

  explicit Sieve(const std::vector<RuleFacts>& rules);

  /// `next_label` is that of the next sibling.
  [[nodiscard]] Word places(const Node& label, const Exp<std::int64_t>& value, const Node& next_label) const;
  [[nodiscard]] static Word state(const Word& places, const Word& later_siblings);
  [[nodiscard]] static Truth may_match(const Word& places, const Word& children);

  std::uint64_t empty_list = 0; ///< Its state.

private:
  Vector<std::uint64_t> by_label_, by_value_;
  std::uint64_t without_twin_ = 0; ///< The places whose subtree need not equal the next.
};

} // namespace espalier::tree
