// Walks and copies parts of a graph. Unlike a listing, these take graphs that use variables from outside, and they
// follow stand-ins.
#pragma once

#include "derived/scalar.hpp"

#include <functional>
#include <unordered_map>
#include <unordered_set>

namespace espalier::detail::derivatives {

inline bool is_same(const Value& a, const Value& b) { return &a.node() == &b.node() && a.output() == b.output(); }

struct ByIdentity {
  std::size_t operator()(const Value& value) const { return std::hash<const Node*>{}(&value.node()) + value.output(); }
  bool operator()(const Value& a, const Value& b) const { return is_same(a, b); }
};
/// The order of these depends on addresses, so no graph may be built by iterating over one.
template <class T> using ValueMap = std::unordered_map<Value, T, ByIdentity, ByIdentity>;
using ValueSet = std::unordered_set<Value, ByIdentity, ByIdentity>;

/// Differentiation works on its own copy of the function, whose nodes it may give more outputs.
inline Node& editable(const Node& node) { return const_cast<Node&>(node); }
inline Value output_of(const Node& node, std::size_t k) { return {&editable(node), static_cast<std::uint32_t>(k)}; }
Fields outputs_of(const Node& node);
/// A node with the attributes of `model` and these operands.
std::unique_ptr<Node> node_like(const Node& model, Fields operands);
/// A new variable with the signature of each value.
Fields variables_like(const Fields& values);
Fields fields_at(const Fields& values, const std::vector<std::size_t>& positions);
inline Scalar zero_of(Type type) { return graph::constant(type, 0); }

/// One output of each node that the roots reach through values that `enters` accepts. Each comes after its operands,
/// variables, body and stand-in.
std::vector<Value> post_order(const Fields& roots, const std::function<bool(const Value&)>& enters);

/// Knows which variables each node uses but does not bind.
class Dependencies {
public:
  using Variables = std::vector<const Node*>;

  /// Lets a new node count as a variable.
  void declare(const Value& source);
  const Variables& of(const Value& value);
  bool uses(const Value& value, const Fields& variables);
  bool any_uses(const Fields& values, const Fields& variables);

private:
  ValueMap<Variables> free_; ///< By a node's first output.
};

/// Copies what uses some variables, with other values in their place. A function that is copied gets new variables.
class Copier {
public:
  Copier(Dependencies& dependencies, const Fields& variables, const Fields& values);

  Value operator()(const Value& value) { return (*this)(Fields{value})[0]; }
  Fields operator()(const Fields& values);

  /// If this gives a value, that replaces the original, which is then not looked into.
  std::function<std::optional<Value>(const Value& original)> before;
  /// Gives the outputs that replace those of a node.
  std::function<Fields(const Node& original, const Fields& copy)> after;

private:
  bool enters(const Value& value);
  [[nodiscard]] Fields replaced(const Fields& values) const;

  Dependencies& dependencies_;
  std::unordered_set<const Node*> changing_;
  ValueMap<Value> replacements_;
};

} // namespace espalier::detail::derivatives
