// Hand-written C++ baselines for the workloads of trees.cpp. Most recurse over linked nodes in an arena.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

struct TreeNode {
  const TreeNode* first = nullptr;
  const TreeNode* next = nullptr;
  std::int64_t value = 0;
  std::int32_t number = 0;
  std::uint8_t kind = 0;
};

/// Fills `arena` in pre-order, as a parser would.
void link_nodes(std::span<const std::int32_t> depth, std::span<TreeNode> arena);

enum class Query : std::uint8_t { parents, closest_ancestors, subtree_sums };

/// A node is marked if its kind is not 0.
void visit_recursively(Query query, std::span<const TreeNode> arena, std::span<std::int32_t> out);
void loop_over_columns(Query query, std::span<const std::int32_t> depth, std::span<const bool> marked,
                       std::span<const std::int32_t> values, std::span<std::int32_t> out);

struct ListedProgram {
  std::vector<std::int32_t> depth;
  std::vector<std::uint8_t> role;
  std::vector<std::int64_t> value;

  bool operator==(const ListedProgram&) const = default;
};

/// Resolves, folds, flattens and lifts a Scheme program. Each run overwrites the result of the previous one.
class RecursivePasses {
public:
  /// `names` are the program's symbols, and `memory` is the arena.
  RecursivePasses(const std::vector<std::string>& names, std::span<std::byte> memory);
  ~RecursivePasses();

  void run(const TreeNode* program);
  [[nodiscard]] ListedProgram result() const;

private:
  struct State;
  std::unique_ptr<State> state_;
};
