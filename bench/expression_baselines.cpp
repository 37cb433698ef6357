#include "expression_baselines.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <random>

namespace expressions {
namespace {

void add_random(Listed& listed, std::int32_t depth, std::size_t size, std::mt19937& random) {
  const bool is_digit = size == 1 && random() % 4 == 0;
  const bool is_unary = size == 2 || (size > 2 && random() % 8 == 0);
  const auto among = [&](unsigned count) { return static_cast<std::int32_t>(random() % count); };
  listed.depth.push_back(depth);
  listed.label.push_back(is_digit ? integer : size == 1 ? first_variable + among(16) : is_unary ? negate : among(3));
  listed.value.push_back(is_digit ? among(10) : 0);
  if (size == 1) return;
  const std::size_t left = is_unary ? size - 1 : 1 + (random() % (size - 2));
  add_random(listed, depth + 1, left, random);
  if (!is_unary) add_random(listed, depth + 1, size - 1 - left, random);
}

const Expression* link_next(const Listed& listed, std::span<Expression> arena, std::size_t& next) {
  Expression& node = arena[next];
  node = {.value = listed.value[next], .label = listed.label[next]};
  ++next;
  if (node.label >= plus && node.label <= negate) node.left = link_next(listed, arena, next);
  if (node.label >= plus && node.label < negate) node.right = link_next(listed, arena, next);
  return &node;
}

void add_to_list(Listed& listed, const Expression* node, std::int32_t depth) {
  if (node == nullptr) return;
  listed.depth.push_back(depth);
  listed.label.push_back(node->label);
  listed.value.push_back(node->value);
  add_to_list(listed, node->left, depth + 1);
  add_to_list(listed, node->right, depth + 1);
}

bool are_equal(const Expression* a, const Expression* b) {
  return a == b ||
         (a->label == b->label && a->value == b->value && are_equal(a->left, b->left) && are_equal(a->right, b->right));
}

bool is(const Expression* node, std::int64_t number) { return node->label == integer && node->value == number; }

struct Simplifier {
  const Expression* make(const Expression& node) { return &(*free++ = node); }

  const Expression* simplified(const Expression* node) {
    if (node->left == nullptr) return node;
    const Expression* a = simplified(node->left);
    const Expression* b = node->right == nullptr ? nullptr : simplified(node->right);
    std::int64_t folded = 0;
    switch (node->label) {
    case plus:
      if (is(b, 0) || is(a, 0)) return is(b, 0) ? a : b;
      if (a->label == integer && b->label == integer && !__builtin_add_overflow(a->value, b->value, &folded))
        return make({.value = folded});
      break;
    case times:
      if (is(b, 1) || is(a, 0)) return a;
      if (is(a, 1) || is(b, 0)) return b;
      if (a->label == integer && b->label == integer && !__builtin_mul_overflow(a->value, b->value, &folded))
        return make({.value = folded});
      break;
    case minus:
      if (are_equal(a, b)) return make({});
      break;
    default:
      if (a->label == negate) return a->left;
    }
    return a == node->left && b == node->right ? node : make({.left = a, .right = b, .label = node->label});
  }

  Expression* free;
};

struct Numberer {
  std::int32_t number(const Expression* node) {
    const std::int32_t left = node->left == nullptr ? static_cast<std::int32_t>(node->value) : number(node->left);
    const std::array key{node->label, left, node->right == nullptr ? -1 : number(node->right)};
    std::uint64_t hash = 0;
    for (const std::int32_t part : key) hash = (hash + static_cast<std::uint32_t>(part)) * 0x9e3779b97f4a7c15U;
    std::size_t place = hash >> std::countl_zero(table.size() - 1);
    while (table[place] >= 0 && !std::ranges::equal(key, keys.subspan(3 * static_cast<std::size_t>(table[place]), 3)))
      place = (place + 1) & (table.size() - 1);
    if (table[place] < 0) {
      std::ranges::copy(key, &keys[3 * static_cast<std::size_t>(count)]);
      table[place] = count++;
    }
    return ids[static_cast<std::size_t>(node - first)] = table[place];
  }

  const Expression* first;
  std::span<std::int32_t> table, keys, ids;
  std::int32_t count = 0;
};

} // namespace

Listed random_expression(std::size_t size) {
  std::seed_seq seed{1};
  std::mt19937 random(seed);
  Listed listed;
  add_random(listed, 0, size, random);
  return listed;
}

void link(const Listed& listed, std::span<Expression> arena) {
  std::size_t next = 0;
  link_next(listed, arena, next);
}

Listed list(const Expression* root) {
  Listed listed;
  add_to_list(listed, root, 0);
  return listed;
}

const Expression* simplify(const Expression* root, std::span<Expression> arena) {
  return Simplifier{arena.data()}.simplified(root);
}

std::uint64_t evaluate(const Expression* root) {
  switch (root->label) {
  case integer: return static_cast<std::uint64_t>(root->value);
  case plus: return evaluate(root->left) + evaluate(root->right);
  case minus: return evaluate(root->left) - evaluate(root->right);
  case times: return evaluate(root->left) * evaluate(root->right);
  case negate: return -evaluate(root->left);
  default: return static_cast<std::uint64_t>(root->label);
  }
}

void number_subtrees(std::span<const Expression> arena, std::span<std::int32_t> table, std::span<std::int32_t> keys,
                     std::span<std::int32_t> ids) {
  table = table.first(std::bit_ceil(arena.size() + 1));
  std::ranges::fill(table, -1);
  Numberer{.first = arena.data(), .table = table, .keys = keys, .ids = ids}.number(arena.data());
}

} // namespace expressions
