// Finds which variables each inner function captures, where they must be passed to it, and which of them need a box.
//
// A function that is only ever called by its name is *direct*: its callers can pass it what it captures, so it needs no
// closure. A *site* is where captured variables are passed: a call of a direct function, or the definition of any
// other. A function captures a variable that it does not bind if it uses it, or has a site at which it is passed. So a
// search from the uses of each variable, through the sites, finds all the functions that capture it.
#pragma once

#include "analysis.hpp"
#include "unchecked.hpp"

namespace espalier::tree {

/// Lifting can square the size of a program. Up to this size, no count overflows.
inline constexpr std::int32_t most_lifted_nodes = 1 << 29;

/// What becomes of a node.
namespace change {
inline constexpr std::uint8_t none = 0;
inline constexpr std::uint8_t renamed = 1;       ///< A use of a captured variable or a direct function.
inline constexpr std::uint8_t boxed_use = 2;     ///< It reads or sets a box.
inline constexpr std::uint8_t boxed_binder = 3;  ///< Its value goes in a new box.
inline constexpr std::uint8_t early_binder = 4;  ///< Its value goes in a box that was made as its block started.
inline constexpr std::uint8_t direct_binder = 5; ///< It moves with its function.
inline constexpr std::uint8_t function = 6;      ///< It is an inner function.
inline constexpr std::uint8_t root = 7;
inline constexpr std::uint8_t follows_boxes = 8; ///< This bit joins any of the others.
} // namespace change

/// Lists of variables that grow at the front. Each belongs to a node, and all share one pool.
class VariableLists {
public:
  VariableLists(const Batch& batch, const Node& room) : first_(batch, -1), pool_(room, {}) {}

  void prepend(const Node& node, const Node& variable);
  void for_each(const Node& node, const std::function<void(const Node&)>& body) const;
  [[nodiscard]] Truth has_any(const Node& node) const { return first_[node] >= 0; }

  Local<std::int32_t> size;

private:
  Scratch<std::int32_t> first_;
  Scratch<std::tuple<std::int32_t, std::int32_t>> pool_; ///< A variable, and the next entry.
};

/// These are indexed by variable.
struct LocalVariables {
  explicit LocalVariables(const Program& program);

  Nodes binder;                  ///< It is -1 for a global variable.
  Marks is_assigned_or_function; ///< It is assigned, or its binder is just before a function.
};

class Captures {
public:
  /// The sizes of the results. With too little room, only the counts are right.
  struct Counts {
    Node nodes, variables, parameters, arguments;
  };

  /// New variables are numbered from `first_variable` on.
  Captures(const Program& program, const LocalVariables& locals, const Batch& batch, const Counts& room,
           Node first_variable);

  [[nodiscard]] Counts counts() const;
  [[nodiscard]] Truth is_direct(const Node& function) const;

  // Each root and each inner function is the *owner* of the nodes that stay in its tree.
  Scratch<std::int32_t> owners; ///< In pre-order.
  Local<std::int32_t> owner_count;
  Scratch<std::int32_t> names; ///< Those of the new variables.

  // These are indexed by node.
  Scratch<std::int32_t> owner;     ///< For an inner function, that is the owner of its place.
  Scratch<std::int32_t> tree_size; ///< For an owner, the size of its new tree.
  Scratch<std::uint8_t> changes;
  Scratch<std::int32_t> variable; ///< The one that a changed node names.
  VariableLists parameters;       ///< The new ones of a function.
  VariableLists arguments;        ///< Those of a site.
  /// The boxes to make just before a node that `follows_boxes`, as a linked list of their binders.
  Scratch<std::int32_t> first_box, next_box;

private:
  void survey(const LocalVariables& locals, const Batch& batch);
  void add_use(const Node& use, const Node& binder, const Truth& may_be_outer);
  void add_function(const Node& node, const Truth& has_name);
  void change_to(const Node& node, std::uint8_t kind);
  Node new_variable(const Node& name);
  void for_each_use(const Node& binder, const std::function<void(const Node&)>& body) const;
  void lift_direct(const Node& binder);
  void capture(const Node& binder);
  void box(const Node& binder, const Truth& is_early);
  Node body_of(const Node& scope, const Node& binder);
  [[nodiscard]] Role role_of(const Node& node) const { return gather_or(program_.role, node, role::other); }

  const Program& program_;
  Node first_variable_;
  Local<std::int32_t> variables_;
  Scratch<std::int32_t> first_use_, next_use_;
  /// These are known for the children of functions, parallel blocks and recursive blocks.
  Scratch<std::int32_t> parent_, next_sibling_;
  Scratch<std::uint8_t> facts_;
  /// For a function: the last binder whose search met it, and the next function that this search has yet to leave.
  Scratch<std::int32_t> met_by_, next_waiting_;
  Scratch<std::int32_t> alias_; ///< For a function, its parameter for that binder's variable.
  Scratch<std::int32_t> body_;  ///< For a function or a block, its first child that is no binder, once that is needed.
};

} // namespace espalier::tree
