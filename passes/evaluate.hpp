// Finds what is known of the value of each node that a walk leaves, from what is known of its children.
#pragma once

#include "analysis.hpp"
#include "unchecked.hpp"

namespace espalier::tree {

using Result = std::tuple<std::uint8_t, std::int64_t>; ///< The members of a `Known`.

inline Known known(const Exp<Result>& result) { return {get<0>(result), get<1>(result)}; }
inline Exp<Result> result(const Known& value) { return std::tuple{value.type, value.number}; }

Truth is_false(const Known& value, const Language& language);

class Evaluator {
public:
  /// `value_of` gives what is known of a variable, by its number.
  Evaluator(const Program& program, const Language& language, Walk& walk,
            std::function<Exp<Result>(const Index&)> value_of);

  /// Opens the node and then calls `opened`, unless it is an unknown variable outside a condition, as most leaves are.
  void enter(const Node& node, const std::function<void()>& opened);
  /// The value of a binder is that of its variable.
  Known leave(const Node& node);

  /// These describe the parent of the visited node, and how many of its children the walk has left.
  [[nodiscard]] Role parent_role() const { return role_.parent(); }
  [[nodiscard]] Node siblings_left() const { return children_.parent(); }

private:
  Exp<Result> value_of_operation(const Index& name) const;
  Exp<Result> joined(const Known& earlier, const Known& value) const;

  const Program& program_;
  const Language& language_;
  std::function<Exp<Result>(const Index&)> value_of_;
  Walk& walk_;
  Attribute<std::uint8_t> role_;
  Attribute<std::int32_t> children_;
  Attribute<Result> so_far_; ///< The value that the node would have if the children so far were all that it has.
};

} // namespace espalier::tree
