// Finds what the adjoint of a loop's step needs of the primal step.
#pragma once

#include "derivatives/relax.hpp"
#include "derivatives/reverse.hpp"
#include "derivatives/undo.hpp"

#include <list>

namespace espalier::detail::derivatives {

/// Rewrites expressions of a loop's state as expressions of the step's number, and of variables that stand for values
/// which a tape must hold.
class Replay {
public:
  /// An array that the backward loop carries, and from which it takes one step's updates at a time.
  struct Undone {
    std::size_t field;
    Value after, before; ///< A variable for the array after the step, and the array before it.
  };

  /// A replay that suits these expressions. It undoes the updates of an array where that saves taping more of it.
  static std::unique_ptr<Replay> of(ReversePass& outer, const Node& loop, const Fields& adjoint);
  Replay(ReversePass& outer, const Node& loop);

  Fields operator()(const Fields& values);

  [[nodiscard]] const std::vector<Undone>& undone() const { return undone_; }
  /// Whether the loop updates an array in place, and these values of its step are only parts of its arrays.
  [[nodiscard]] bool are_parts(const Fields& values) const;
  /// The records that some rewritten expressions use.
  [[nodiscard]] std::vector<Record> records_in(const Fields& values) const;
  /// The variables of all records, and of the arrays that are undone.
  [[nodiscard]] Fields variables() const;
  /// The shape of a value of the primal step, if it is the same in all steps.
  std::optional<Fields> fixed_shape(const Value& value);
  /// The number of steps, if the loop's test tells that beforehand.
  [[nodiscard]] std::optional<Value> count() const;

  const Scalar step = graph::variable({.type = Type::i64});

private:
  [[nodiscard]] std::optional<Value> increment_of(std::size_t field) const;
  Fields replayed_state();
  std::optional<Value> recorded(const Value& copy);
  std::map<std::size_t, Undo> worth_undoing(const Fields& adjoint);
  bool start_undoing(const std::map<std::size_t, Undo>& undos);

  Context& context_;
  const Node& loop_;
  ReversePass primal_;
  ValueMap<Guard> demands_;
  std::vector<Record> records_;
  std::vector<Undone> undone_;
  Relaxer relaxed_;
  Copier cut_;
  Fields in_place_;   ///< The variables of the arrays that are updated in place.
  ValueSet versions_; ///< Those arrays after each update.

  ValueMap<Value> restored_;    ///< The variable for each version that is restored.
  std::list<Copier> restorers_; ///< Each replaces one of those variables.
};

} // namespace espalier::detail::derivatives
