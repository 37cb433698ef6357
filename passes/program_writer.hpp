// Collects the nodes that a pass writes for one batch of trees.
#pragma once

#include "analysis.hpp"
#include "unchecked.hpp"

namespace espalier::tree {

/// The depth, role, value and source of a node.
using ProgramNode = std::tuple<std::int32_t, std::uint8_t, std::int64_t, std::int32_t>;

class ProgramWriter {
public:
  ProgramWriter(const Program& input, const Node& room) : input_(input), nodes_(room, {}) {}

  /// Writes a node at `position`, and moves on. `origin` is the node of the input that it is made for.
  void write(const Node& depth, const Role& role, const Index& value, const Node& origin) {
    nodes_.set(position, std::tuple{depth, role, value, at(input_.source, origin)});
    position = position + 1;
  }
  void copy(const Node& depth, const Node& node) { write(depth, at(input_.role, node), at(input_.value, node), node); }
  [[nodiscard]] Vector<ProgramNode> nodes() const { return nodes_.contents(); }

  Local<std::int32_t> position;

private:
  const Program& input_;
  Scratch<ProgramNode> nodes_;
};

inline Program program_of(const Vector<ProgramNode>& nodes, const Nodes& names) {
  const auto [depth, role, value, source] = unzip(nodes);
  return {{depth, role, value}, source, names};
}

} // namespace espalier::tree
