// Evaluates a list of steps, each of which needs at most two earlier ones.
#pragma once

#include "analysis.hpp"

namespace espalier::tree {

using Result = std::tuple<std::uint8_t, std::int64_t>; ///< The members of a `Known`.

struct Steps {
  Nodes code;
  Nodes left, right;  ///< Earlier steps, or -1.
  Vector<Result> own; ///< The right operand of a step whose `right` is -1.
};

using Combine = std::function<Known(const Node& code, const Known& left, const Known& right)>;

/// Runs blocks of steps in parallel. It then runs, sequentially, the steps that depended on another block.
Vector<Result> evaluate(const Steps& steps, const Combine& combine);

inline Known known(const Exp<Result>& result) { return {get<0>(result), get<1>(result)}; }
inline Exp<Result> result(const Known& value) { return std::tuple{value.type, value.number}; }

} // namespace espalier::tree
