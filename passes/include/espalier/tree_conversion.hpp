// Converts between recursive trees and columns, on the host and without recursion.
#pragma once

#include <espalier/detail/standard.hpp>
#include <espalier/error.hpp>

#include <algorithm>
#include <cstdint>
#include <deque>
#include <functional>
#include <iterator>
#include <optional>
#include <ranges>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace espalier::tree {

template <class T> struct Preorder {
  std::vector<std::int32_t> depth;
  std::vector<const T*> nodes;
};

/// Lists a tree's nodes in pre-order. `children(node)` gives a range of nodes that live as long as the tree, or a range
/// of pointers to such nodes, in which null pointers are skipped. `children` may be a pointer to a member.
template <class T, class Children> Preorder<T> preorder(const T& root, Children children) {
  Preorder<T> listed;
  std::vector<std::pair<const T*, std::int32_t>> waiting{{&root, 0}};
  while (!waiting.empty()) {
    const auto [node, depth] = waiting.back();
    waiting.pop_back();
    listed.depth.push_back(depth);
    listed.nodes.push_back(node);
    const auto first = std::ssize(waiting);
    auto&& below = std::invoke(children, *node);
    for (const auto& child : below) {
      if constexpr (std::is_convertible_v<decltype(&child), const T*>) {
        static_assert(
            std::ranges::borrowed_range<decltype(std::invoke(children, *node))>,
            "espalier: these children are copies; return a reference, as in [](const T& node) -> auto& { ... }");
        waiting.emplace_back(&child, depth + 1);
      } else if (child) {
        waiting.emplace_back(&*child, depth + 1);
      }
    }
    std::reverse(waiting.begin() + first, waiting.end());
  }
  return listed;
}

/// Raises `CheckError` unless `depth` describes a forest.
void check_depths(std::span<const std::int32_t> depth);

/// Builds the trees of a forest, children first. `make(node, children)` takes a node's number and a `std::vector<T>`.
template <class T, class Make> std::vector<T> build(std::span<const std::int32_t> depth, Make make) {
  check_depths(depth);
  std::vector<std::pair<std::int32_t, std::vector<T>>> open(1);
  for (std::size_t node = 0; node <= depth.size(); ++node) {
    while (std::ssize(open) - 1 > (node < depth.size() ? depth[node] : 0)) {
      T made = make(open.back().first, std::move(open.back().second));
      open.pop_back();
      open.back().second.push_back(std::move(made));
    }
    if (node < depth.size()) open.emplace_back(static_cast<std::int32_t>(node), std::vector<T>());
  }
  return std::move(open[0].second);
}

/// Numbers strings from 0, in order of first appearance.
class Symbols {
public:
  std::int32_t intern(std::string_view text);
  [[nodiscard]] std::optional<std::int32_t> find(std::string_view text) const;
  /// The reference stays valid while the table lives. Raises `BoundsError` for an unknown symbol.
  const std::string& operator[](std::int64_t symbol) const;
  [[nodiscard]] std::int32_t size() const { return static_cast<std::int32_t>(texts_.size()); }

private:
  struct Slot {
    std::uint32_t hash = 0;
    std::int32_t symbol = -1;
  };
  /// Where a text is in the table, or would be.
  [[nodiscard]] std::size_t place_of(std::string_view text, std::uint32_t hash) const;

  std::deque<std::string> texts_;
  std::vector<Slot> table_; ///< It has open addressing, and is at most half full.
};

} // namespace espalier::tree
