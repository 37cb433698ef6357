#include "ir/verify.hpp"

#include "ir/print.hpp"
#include "ir/rewrite.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

namespace espalier::detail::ir {
namespace {

class Verifier {
public:
  explicit Verifier(const Program& program) : program_(program) {}

  [[nodiscard]] bool is_well_formed(const Instruction& instruction) const {
    const std::span<const Id> operands = instruction.operands;
    if (is_operation(instruction.code)) return is_well_formed(operation_of(instruction));
    if (is_loop(instruction.code)) return is_well_formed(loop_of(instruction));
    switch (instruction.code) {
    case Code::apply:
      if (instruction.op == Op::select)
        return are(operands.first(1), Type::boolean) && are(operands.subspan(1), instruction.type);
      return are(operands,
                 is_predicate(instruction.op) || operands.size() == 1 ? program_[operands[0]].type : instruction.type);
    case Code::read:
      if (std::cmp_not_equal(program_[operands[0]].rank, operands.size() - 2)) return false;
      [[fallthrough]];
    case Code::load:
      return program_[operands[0]].type == instruction.type && are(operands.subspan(1, 1), Type::boolean) &&
             are(operands.subspan(2), Type::i64);
    case Code::raise:
      return are(operands.first(1), Type::boolean) && are(operands.subspan(1, 1), instruction.type) &&
             are(operands.subspan(2), Type::i64);
    case Code::get: return program_[operands[0]].code > Code::generate && are(operands.subspan(1), Type::i64);
    case Code::pick: return are(operands.first(1), Type::boolean) && match({operands[1]}, {operands[2]});
    case Code::length:
    case Code::place:
    case Code::input:
    case Code::index:
    case Code::variable: return are(operands, Type::i64);
    default: return true;
    }
  }

private:
  [[nodiscard]] bool are(std::span<const Id> ids, Type type) const {
    return std::ranges::all_of(ids, [&](Id id) { return program_[id].type == type && program_[id].rank == no_rank; });
  }

  static bool are_distinct(Ids variables) {
    std::ranges::sort(variables);
    return std::ranges::adjacent_find(variables) == variables.end();
  }

  [[nodiscard]] bool match(const Ids& a, const Ids& b) const {
    return std::ranges::equal(
        a, b, [&](Id x, Id y) { return program_[x].type == program_[y].type && program_[x].rank == program_[y].rank; });
  }

  [[nodiscard]] bool is_well_formed(const Operation& operation) const {
    const auto fits = [&](const Ids& list) { return list.empty() || match(list, operation.elements); };
    return are_distinct(join(join(operation.indices, operation.left), operation.right)) &&
           are(Ids{operation.guard, operation.keep, operation.needed}, Type::boolean) &&
           !program_.varies(operation.guard) &&
           std::ranges::all_of(operation.indices, [&](Id index) { return program_[index].code == Code::index; }) &&
           are(operation.target, Type::i64) && fits(operation.init) &&
           (operation.combined.empty() || fits(operation.left)) && fits(operation.right) && fits(operation.combined);
  }

  [[nodiscard]] bool is_well_formed(const Loop& loop) const {
    return are(Ids{loop.guard, loop.enter, loop.test}, Type::boolean) && match(loop.init, loop.state) &&
           match(loop.next, loop.state);
  }

  const Program& program_;
};

} // namespace

void verify(const Program& program, std::string_view stage) {
  const auto require = [&](bool holds, Id id, const char* problem) {
    if (!holds)
      throw std::logic_error(
          fmt::format("espalier: internal error: after {}, %{} {}\n{}", stage, id, problem, print(program)));
  };
  const Ids roots = join(program.checks, program.roots());
  for (const Id root : roots) require(program.free_variables(root).empty(), root, "uses an unbound variable");
  visit(program, roots, [&](Id id) {
    require(Verifier(program).is_well_formed(program[id]), id, "is ill-typed");
    return true;
  });
}

} // namespace espalier::detail::ir
