// Replaces each literal by a constant or a parameter, and each extent by the one that the checks prove equal to it.
#include "ir/rewrite.hpp"
#include "optimize/passes.hpp"

namespace espalier::detail::ir {

void bind_literals(Program& program, const std::vector<std::optional<Bits>>& values) {
  Builder builder(program);
  const auto bind = [&](Id, Instruction instruction) {
    if (const auto literal = instruction.match<Literal>()) {
      if (const std::optional<Bits>& value = values[literal->slot]) return builder.constant(instruction.type, *value);
      return builder.add(instruction.type, Parameter{.slot = literal->slot});
    }
    return builder.add(std::move(instruction));
  };
  const auto unify = [&](Id id) {
    const auto found = program.equal_extents.find(id);
    return found == program.equal_extents.end() ? Verdict{} : Verdict::redirect(found->second);
  };
  // The checks are what proves the extents equal, so they must keep comparing the original ones.
  program.checks = Rewriter(program, nullptr, bind)(program.checks);
  rewrite_roots(program, {program, unify, bind});
}

} // namespace espalier::detail::ir
