#include "optimize/per_element/demand.hpp"

#include "ir/rewrite.hpp"

#include <algorithm>
#include <set>

namespace espalier::detail::ir {
namespace {

constexpr std::size_t most_conditions = 8;

/// Conditions that all hold wherever a value is used.
using Demand = std::set<Id>;

class DemandFinder {
public:
  DemandFinder(Builder builder, const Nest& nest) : builder_(builder), program_(builder.program()), nest_(nest) {}

  // Each instruction comes after its operands, so going backward finds all of its users before it.
  std::map<Id, Demand> run(const Ids& roots) {
    for (const Id root : roots) use(root, {});
    for (auto each = demands_.rbegin(); each != demands_.rend(); ++each) pass_on(each->first, each->second);
    return std::move(demands_);
  }

private:
  void use(Id id, Demand demand, Id condition = Program::yes) {
    if (!nest_.owns(program_, id) || !program_.needs_work(id)) return;
    visit(program_, {condition}, [&](Id term) {
      if (term != Program::yes && !program_[term].is(Op::bit_and) && demand.size() < most_conditions)
        demand.insert(term);
      return program_[term].is(Op::bit_and);
    });
    const auto [place, added] = demands_.try_emplace(id, demand);
    std::erase_if(place->second, [&](Id term) { return !demand.contains(term); });
  }

  void pass_on(Id id, const Demand& demand) {
    const Instruction& instruction = program_[id];
    if (const std::optional<Select> choice = instruction.select()) {
      use(choice->condition, demand);
      use(choice->if_true, demand, choice->condition);
      use(choice->if_false, demand, builder_.negation(choice->condition));
      return;
    }
    const auto read = instruction.match<Read>();
    for (const Id operand : instruction.operands)
      use(operand, instruction.is<Loop>() ? Demand{} : demand,
          read && operand == read->array ? read->guard : Program::yes);
  }

  Builder builder_;
  const Program& program_;
  const Nest& nest_;
  std::map<Id, Demand> demands_;
};

} // namespace

Ids skip_unchosen_work(Builder builder, const Nest& nest, const Ids& roots) {
  const Program& program = builder.program();
  const std::map<Id, Demand> demands = DemandFinder(builder, nest).run(roots);
  const auto is_state = [&](Id variable) { return !program[variable].is<Index>() && !program.is_host(variable); };
  const auto before = [&](Id id) {
    return nest.owns(program, id) && program.needs_work(id) ? Verdict{} : Verdict::replace(id);
  };
  std::optional<Rewriter> rewriter;
  const auto after = [&](Id old, Instruction instruction) {
    if (!is_array_work(instruction.code) || is_view(instruction) || program.raises_itself(old) ||
        program.prints_itself(old))
      return builder.add(std::move(instruction));
    Id needed = Program::yes;
    for (const Id term : demands.at(old)) {
      if (std::ranges::any_of(program.free_variables(term), is_state) && nest.is_as_rare(program, term, old) &&
          !program.raises_itself(term) && !program.prints_itself(term))
        needed = builder.both(needed, rewriter.value()(term));
    }
    if (const auto call = instruction.match<LibraryCall>())
      return builder.add(instruction.with(&LibraryCall::needed, builder.both(call->needed, needed)));
    return builder.add(instruction.with(&Operation::needed, builder.both(instruction.as<Operation>().needed, needed)));
  };
  return rewriter.emplace(program, before, after)(roots);
}

} // namespace espalier::detail::ir
