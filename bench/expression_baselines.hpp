// Recursive C++ baselines for the workloads of expressions.cpp, over linked nodes in an arena.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace expressions {

/// Variables have the labels from `first_variable` on.
enum Label : std::int8_t { integer = -1, plus, minus, times, negate, first_variable };

struct Expression {
  const Expression* left = nullptr;
  const Expression* right = nullptr;
  std::int64_t value = 0;
  std::int32_t label = integer;
};

struct Listed {
  std::vector<std::int32_t> depth, label;
  std::vector<std::int64_t> value;
};

/// A tree of about `size` nodes, each of which splits the rest at a random place. A quarter of the leaves are digits,
/// and the others are one of 16 variables.
Listed random_expression(std::size_t size);
/// Fills `arena` in pre-order, as a parser would.
void link(const Listed& listed, std::span<Expression> arena);
Listed list(const Expression* root);

/// Applies the ten rules of expressions.cpp. The result shares each subtree that has not changed.
const Expression* simplify(const Expression* root, std::span<Expression> arena);
/// The value modulo 2^64, where each variable stands for its label.
std::uint64_t evaluate(const Expression* root);
/// Gives equal subtrees equal numbers, by hash consing. `table` and `keys` need three entries for each node.
void number_subtrees(std::span<const Expression> arena, std::span<std::int32_t> table, std::span<std::int32_t> keys,
                     std::span<std::int32_t> ids);

} // namespace expressions
