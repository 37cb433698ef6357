// Compiler passes for any language with lexical scope. Each is an array program, so passes that are applied to each
// other's results compile and run as one.
#pragma once

#include <espalier/tree.hpp>
#include <espalier/tree_roles.hpp>

namespace espalier::tree {

/// A program as it was parsed. Its roots run in order, and those that are binders define global names.
struct Syntax {
  Nodes depth;
  Vector<std::uint8_t> role;
  Vector<std::int64_t> value;
};

/// A program in which numbers have replaced names, so that code can move without being captured. A global variable's
/// number is its name, and each local binder has a number of its own.
struct Program : Syntax {
  Nodes source; ///< For each node, the node of the `Syntax` that it came from or was made for.
  Nodes names;  ///< The name of each variable, by its number. It is -1 for a variable that a pass introduced.
};

/// What is known of a value before the program runs.
struct Known {
  enum Type : std::uint8_t { nothing, integer, no, yes, true_constant };

  /// These give an unknown value where `is_valid` is false.
  static Known of_integer(const Exp<std::int64_t>& number, const Exp<bool>& is_valid = true);
  static Known of_truth(const Exp<bool>& truth, const Exp<bool>& is_valid = true);
  [[nodiscard]] Exp<bool> is(Type wanted) const { return type == static_cast<std::uint8_t>(wanted); }

  Exp<std::uint8_t> type;
  Exp<std::int64_t> number;
};

struct Operator {
  /// When an operation can fail. One that can fail must stay even if nothing uses its result.
  enum class Failure : std::uint8_t { sometimes, on_other_types, never };

  std::int32_t name = 0;
  /// Folds an operation on one known operand. It may be empty.
  std::function<Known(const Known&)> unary = {};
  /// Folds an operation on two known operands. The first is an integer or, if `is_variadic`, an earlier result of this
  /// function.
  std::function<Known(const Known&, const Known&)> binary = {};
  bool is_variadic = false;                  ///< `binary` also takes its own result and a further operand.
  std::optional<std::int64_t> identity = {}; ///< The result without operands.
  Failure failure = Failure::sometimes;      ///< Assumes a number of operands that the operator takes.
  bool gives_number = false;
};

struct Language {
  std::vector<Operator> operators = {};
  bool zero_is_false = false;
  /// The names of the operations that `lift_functions` writes. `partial(f, a...)` is `f` with its first arguments
  /// bound. `box(x)` makes a cell, which `unbox(cell)` reads and `set_box(cell, x)` changes.
  std::int32_t partial = -1, box = -1, unbox = -1, set_box = -1;
};

/// For each variable and assignment, gives the binder that it refers to; for a global name, that is the first binder.
/// Any other node gets -1. Raises `CheckError` for a node whose position, children or name do not suit its role.
Nodes binders(const Syntax& syntax, std::source_location at = std::source_location::current());

/// Numbers the variables. A call of an operator's name becomes an operation, unless the name is bound there, or the
/// program defines or assigns it. Raises as `binders` does.
Program resolve(const Syntax& syntax, const Language& language,
                std::source_location at = std::source_location::current());

/// Gives `program`, which raises `CheckError` as `binders` does, if two binders have one local variable, or if a
/// variable is used outside its scope. The passes assume all that of a program that you have edited.
Program verify(const Program& program, std::source_location at = std::source_location::current());

/// Gives each local binder a new number, as copied code needs. A use refers to the closest binder of its old number.
Program with_fresh_binders(const Program& program, std::source_location at = std::source_location::current());

/// These are indexed by a variable's number.
struct Variables {
  Nodes binder;             ///< The node that binds it, or -1. For a global that is defined twice, either of those.
  Vector<bool> is_local;    ///< Its binder is below the top level.
  Vector<bool> is_assigned; ///< It is assigned, or defined twice.
};

Variables variables(const Program& program);

/// Whether running each subtree can fail or have a side effect. Making a function does not run its body.
Vector<bool> has_effects(const Program& program, const Language& language);

/// For each function in order, the numbers of the variables that it uses but does not bind, in ascending order.
Vector<Nodes> free_variables(const Program& program);

/// Replaces each expression whose value is a known integer or boolean by that value, and each condition whose test is
/// known by the branch that it takes. A variable is known after its binder if its initial value is known and nothing
/// assigns it.
Program fold_constants(const Program& program, const Language& language);

/// Removes the local binders that nothing live uses, unless computing their values can fail or have an effect.
Program prune_bindings(const Program& program, const Language& language);

/// Names each operand and test that is not a literal or a variable, from left to right, in a block around its
/// statement.
Program flatten_expressions(const Program& program);

/// Lambda lifting: makes each inner function a global one, whose first parameters are the variables that it captured.
/// Variables that can change after their capture live in boxes. A function that is only ever called by its name needs
/// no `partial`.
Program lift_functions(const Program& program, const Language& language);

} // namespace espalier::tree
