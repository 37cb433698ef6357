// Finds what the adjoint of a loop's step needs of the primal step.
#pragma once

#include "derivatives/relax.hpp"
#include "derivatives/reverse.hpp"

namespace espalier::detail::derivatives {

/// Rewrites expressions of a loop's state as expressions of the step's number, and of variables that stand for values
/// which a tape must hold.
class Replay {
public:
  /// A variable, and the value of the primal step that it stands for.
  struct Record {
    Value variable, value;
  };

  Replay(ReversePass& outer, const Node& loop);

  Fields operator()(const Fields& values) { return cut_(relaxed_(values)); }

  /// The records that some rewritten expressions use.
  [[nodiscard]] std::vector<Record> records_in(const Fields& values) const;
  /// The variables of all records.
  [[nodiscard]] Fields variables() const;
  /// The shape of a value of the primal step, if it is the same in all steps.
  std::optional<Fields> fixed_shape(const Value& value);
  /// The number of steps, if the loop's test tells that beforehand.
  [[nodiscard]] std::optional<Value> count() const;
  /// Whether a step changes only some elements or rows of an array.
  [[nodiscard]] bool updates_in_place() const { return !versions_.empty(); }

  const Scalar step = graph::variable({.type = Type::i64});

private:
  [[nodiscard]] std::optional<Value> increment_of(std::size_t field) const;
  Fields replayed_state();
  std::optional<Value> recorded(const Value& copy);

  Context& context_;
  const Node& loop_;
  ReversePass primal_;
  ValueMap<Guard> demands_;
  std::vector<Record> records_;
  Relaxer relaxed_;
  Copier cut_;
  Fields in_place_;   ///< The variables of the arrays that are updated in place.
  ValueSet versions_; ///< Those arrays after each update.
};

} // namespace espalier::detail::derivatives
