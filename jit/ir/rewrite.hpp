// Walks and rebuilds programs. It uses no recursion, because a chain may be millions of instructions long.
#pragma once

#include "ir/builder.hpp"
#include "ir/id_map.hpp"

#include <functional>

namespace espalier::detail::ir {

/// What to do with an instruction before its operands are visited.
struct Verdict {
  enum class Action : std::uint8_t { rebuild, replace, redirect };
  Action action = Action::rebuild;
  Id id = 0;

  /// The result is `id` itself, which is not rewritten further.
  static Verdict replace(Id id) { return {.action = Action::replace, .id = id}; }
  /// The result is whatever `id` is rewritten to.
  static Verdict redirect(Id id) { return {.action = Action::redirect, .id = id}; }
};

/// Rewrites each instruction once, operands first.
class Rewriter {
public:
  using Before = std::function<Verdict(Id)>;
  /// Gets the old id of an instruction, and the instruction with its operands already rewritten. Gives the new id.
  using After = std::function<Id(Id, Instruction)>;

  Rewriter(const Program& source, Before before, After after)
      : source_(&source), before_(std::move(before)), after_(std::move(after)) {}

  Id operator()(Id root);
  Ids operator()(Ids roots);
  /// Rewrites the parts of an operation that depend on the position. It leaves the guard, the indices, the operator's
  /// variables and the destination of a scatter unchanged.
  Operation body_of(Operation operation);

private:
  const Program* source_;
  Before before_;
  After after_;
  IdMap done_;
};

/// Leaves every instruction unchanged that does not depend on an operation or a loop.
Rewriter::Before only_work(const Program& program);
/// Puts `values` in place of `variables`, and leaves every instruction unchanged that uses none of them.
Rewriter::Before replacing(const Program& program, const Ids& variables, const Ids& values);
/// Adds each instruction through the builder, which simplifies it.
Rewriter::After simplifying(Builder builder);
/// Adds each instruction without simplifying it.
Rewriter::After verbatim(Program& program);

/// Replaces the faults and the results by their rewritten forms.
void rewrite_roots(Program& program, Rewriter rewriter);
/// Rewrites the roots, calling `after` on each instruction that is or depends on an operation or a loop.
void rewrite_work(Program& program, Rewriter::After after);
/// Replaces each key of `replacements` by its value. `Program::needs_work` must hold for each key.
void replace_all(Program& program, const std::unordered_map<Id, Id>& replacements, Rewriter::After after);

/// Adds an instruction so that it reads, fails, loops or works on a ragged row only where `guard` holds.
Id add_guarded(Builder& builder, Instruction instruction, Id guard);

/// The same, and puts index arithmetic in normal form, so that shifts cancel.
Id add_normalized(Builder builder, Instruction instruction, Id guard = Program::yes);

/// Puts `values` in place of `variables`. Where `guard` is false, the values may be out of the variables' ranges.
Rewriter substitution(Builder builder, const Ids& variables, const Ids& values, Id guard = Program::yes);

/// Inlines a `Read` of a `Generate`, or a `Call`: gives the element or the body with the indices substituted.
Id inlined(Builder builder, const Instruction& use);

/// Inlines the reads of maps in `roots` for which `is_wanted` holds, and in turn such reads in their elements. Stored
/// maps stay. It gives nothing if that takes more than `most` reads.
std::optional<Ids> with_maps_inlined(Builder builder, const Ids& roots, const std::function<bool(Id read)>& is_wanted,
                                     int most);

/// Whether `id` is an index whose extent the Plan computes. A kernel computes that of a loop inside one element itself.
inline bool is_planned_index(const Program& program, Id id) {
  return program[id].is<Index>() && !program.varies(program.extent_of(id));
}

/// Calls `enter` once for each instruction that the roots reach. It visits the operands only if `enter` gives true.
void visit(const Program& program, const Ids& roots, const std::function<bool(Id)>& enter);

/// Every instruction beneath the roots that is or depends on an operation or a loop, in order.
Ids all_work(const Program& program);

/// The loop-invariant parts of `roots`: the outermost instructions beneath them that use neither `variables` nor any
/// variable that is bound in between.
Ids invariants(const Program& program, const Ids& roots, const Ids& variables);

} // namespace espalier::detail::ir
