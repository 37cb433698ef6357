// A recursive rewriter over ordinary C++ trees, and random rules and forests for it.
#pragma once

#include <espalier/tree_rules.hpp>

namespace plain {

struct Terms {
  std::vector<std::int32_t> depth, label;
  std::vector<std::int64_t> value;

  bool operator==(const Terms&) const = default;
};

struct Rewriting {
  std::vector<espalier::tree::Rule> rules;
  Terms before, after;
};

/// Rules that end, a forest of at least `size` nodes in which they often match, and what they make of it.
Rewriting random_rewriting(unsigned seed, std::size_t size);

} // namespace plain
