// Walks and rebuilds programs without recursion, because a chain may be millions of instructions long.
#pragma once

#include "ir/builder.hpp"

#include <functional>

namespace espalier::detail::ir {

/// What to do with an instruction before its operands are visited.
struct Verdict {
  enum class Action : std::uint8_t { rebuild, replace, redirect };
  Action action = Action::rebuild;
  Id id = 0;

  /// The result is `id`, as it is.
  static Verdict replace(Id id) { return {.action = Action::replace, .id = id}; }
  /// The result is whatever `id` is rewritten to.
  static Verdict redirect(Id id) { return {.action = Action::redirect, .id = id}; }
};

/// Rewrites each instruction once, operands first.
class Rewriter {
public:
  using Before = std::function<Verdict(Id)>;
  /// Takes the old number, and the instruction with its new operands.
  using After = std::function<Id(Id, Instruction)>;

  Rewriter(const Program& source, Before before, After after)
      : source_(&source), before_(std::move(before)), after_(std::move(after)) {}

  Id operator()(Id root);
  Ids operator()(Ids roots);
  /// Rewrites what depends on the position. It leaves the guard, the indices, the operator's variables and the
  /// destination of a scatter.
  Operation body_of(Operation operation);

private:
  const Program* source_;
  Before before_;
  After after_;
  std::unordered_map<Id, Id> done_;
};

/// Leaves as it is whatever does not need work.
Rewriter::Before only_work(const Program& program);
/// Puts `values` in place of `variables`, and leaves as it is whatever uses none of them.
Rewriter::Before replacing(const Program& program, const Ids& variables, const Ids& values);
/// Adds each instruction through the builder.
Rewriter::After simplifying(Builder builder);
/// Adds each instruction as it is.
Rewriter::After verbatim(Program& program);

/// Replaces the faults and the results by their rewritten forms.
void rewrite_roots(Program& program, Rewriter rewriter);
/// The same, where `after` gets each instruction that needs work.
void rewrite_work(Program& program, Rewriter::After after);
/// Puts the values of `replacements` in place of its keys, which need work.
void replace_all(Program& program, const std::unordered_map<Id, Id>& replacements, Rewriter::After after);

/// Makes an instruction's reads, failures, loops and rows of work happen only where `guard` holds.
Id add_guarded(Builder& builder, Instruction instruction, Id guard);

/// Puts `values` in place of `variables`. Where `guard` is false, the values may be out of the variables' ranges.
Rewriter substitution(Builder builder, const Ids& variables, const Ids& values, Id guard = Program::yes);

/// Computes in its place the value of a `Read` of a `generate`, or of a `Call`.
Id inlined(Builder builder, const Instruction& use);

/// Calls `enter` once for each instruction that the roots reach, passing only through those for which it gives true.
void visit(const Program& program, const Ids& roots, const std::function<bool(Id)>& enter);

/// The outermost instructions beneath `roots` that use none of `variables`, and nothing that is bound on the way.
Ids invariants(const Program& program, const Ids& roots, const Ids& variables);

} // namespace espalier::detail::ir
