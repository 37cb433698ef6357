// The sides of conditions form a tree. Each instruction belongs to the deepest side that holds all of its uses.
#include "ir/branches.hpp"

#include "ir/kernel.hpp"
#include "ir/order.hpp"
#include "ir/rewrite.hpp"

#include <algorithm>
#include <set>

namespace espalier::detail::ir {

namespace {

// About what a mispredicted branch costs, in instructions.
constexpr std::int64_t cheapest_vector_branch = 24;
constexpr std::int64_t cheapest_scalar_branch = 48;
constexpr int deepest_side = 64;

bool is_inner_state(const Instruction& instruction) {
  return instruction.is<Variable>() && instruction.rank != no_rank;
}

class BranchFinder {
public:
  BranchFinder(const Program& program, bool is_scalar)
      : program_(program), is_scalar_(is_scalar), homes_(program.size(), unused), is_indirect_(program.size()),
        is_late_(program.size()) {
    for (Id id = 0; id < program.size(); ++id) {
      const Instruction& instruction = program[id];
      if (const std::optional<Select> choice = instruction.select()) conditions_.insert(choice->condition);
      is_indirect_[id] =
          program.varies(id) && !instruction.is<Apply>() && category_of(instruction.code) != Category::name;
      is_late_[id] = instruction.code == Code::member_value;
      for (const Id operand : instruction.operands) {
        if (is_indirect_[operand]) is_indirect_[id] = true;
        if (is_late_[operand]) is_late_[id] = true;
      }
    }
  }

  Branches run(const Ids& roots) {
    for (const Id root : roots) homes_[root] = 0;
    for (Id id = program_.size(); id-- > 0;) place_operands(id);
    for (std::size_t side = sides_.size(); side-- > 1;) {
      if (sides_[side].cost < (is_scalar_ ? cheapest_scalar_branch : cheapest_vector_branch) || !add_branch(side))
        sides_[sides_[side].parent].cost += sides_[side].cost;
    }
    return std::move(branches_);
  }

private:
  static constexpr std::size_t unused = SIZE_MAX;

  struct Side {
    std::size_t parent = 0;
    int depth = 0;
    Id condition = 0;
    bool holds = true;
    std::int64_t cost = 0;
    /// Each is an instruction that chooses, and its operand on this side.
    std::vector<std::pair<Id, std::size_t>> uses = {};
  };

  [[nodiscard]] std::size_t common_side(std::size_t a, std::size_t b) const {
    while (a != b && a != unused) {
      std::size_t& deeper = sides_[a].depth < sides_[b].depth ? b : a;
      deeper = sides_[deeper].parent;
    }
    return b;
  }

  /// The condition that decides whether `user` needs an operand, and the value of that condition for which it does.
  [[nodiscard]] std::optional<std::pair<Id, bool>> condition_for(const Instruction& user, std::size_t operand) const {
    if (const std::optional<Select> choice = user.select())
      return operand == 0 ? std::nullopt : std::optional(std::pair(choice->condition, operand == 1));
    if (user.type != Type::boolean || (!user.is(Op::bit_and) && !user.is(Op::bit_or))) return std::nullopt;
    const auto plain = [&](Id id) { return program_[id].unary(Op::bit_not).value_or(id); };
    const Id other = user.operands[1 - operand];
    if (!conditions_.contains(plain(other)) || (conditions_.contains(plain(user.operands[operand])) && operand == 0))
      return std::nullopt;
    return std::pair(plain(other), user.is(Op::bit_and) == (plain(other) == other));
  }

  // Two choices share a side only if they run in the same loop and at the same stage of the kernel.
  std::size_t side_of(Id user, std::size_t operand) {
    const std::size_t home = homes_[user];
    const auto guard = condition_for(program_[user], operand);
    if (!guard || sides_[home].depth == deepest_side) return home;
    const auto key = std::tuple(home, *guard, program_.free_variables(user), bool{is_late_[user]});
    const auto [place, added] = side_numbers_.try_emplace(key, sides_.size());
    if (added)
      sides_.push_back(
          {.parent = home, .depth = sides_[home].depth + 1, .condition = guard->first, .holds = guard->second});
    sides_[place->second].uses.emplace_back(user, operand);
    return place->second;
  }

  [[nodiscard]] Ids eager_operands(const Instruction& instruction) const {
    if (const auto raise = instruction.match<Raise>()) return {raise->flag, raise->value};
    if (auto pass = instruction.match<InnerPass>(); pass && pass->work.finds_fault()) {
      pass->work.elements.resize(1);
      return encode(*pass).operands;
    }
    if (instruction.code != Code::kernel_loop) return instruction.operands;
    Loop loop = instruction.as<Loop>();
    for (std::size_t k = 0; k < loop.state.size(); ++k) {
      if (is_fault_detail(program_[loop.state[k]])) loop.next[k] = Program::no;
    }
    return encode(loop).operands;
  }

  void place_operands(Id id) {
    if (!is_pure(program_, id)) homes_[id] = 0;
    if (homes_[id] == unused) return;
    const Instruction& instruction = program_[id];
    const bool gathers = instruction.is<Load>() && is_indirect_[instruction.as<Load>().position] && !is_scalar_;
    if (program_.varies(id)) sides_[homes_[id]].cost += gathers ? cheapest_vector_branch : cost_of(program_, id);
    const Ids operands = eager_operands(instruction);
    for (std::size_t k = 0; k < operands.size(); ++k)
      homes_[operands[k]] = common_side(homes_[operands[k]], side_of(id, k));
  }

  /// Whether `branch` can run as early as the first of its choices.
  [[nodiscard]] bool can_run_early(const Branch& branch, const Ids& choices) const {
    bool can = true;
    visit(program_, choices.size() > 1 ? branch.before : Ids{}, [&](Id id) {
      can = can && std::ranges::count(choices, id) == 0 && written_in_kernel_loop(program_, id).empty() &&
            !is_inner(program_[id].code) && !program_[id].is<PerElement>() && !is_inner_state(program_[id]);
      return can && program_.varies(id);
    });
    return can;
  }

  bool add_branch(std::size_t number) {
    Side& side = sides_[number];
    const auto is_inside = [&](Id id) { return common_side(homes_[id], number) == number; };
    std::erase_if(side.uses, [&](const auto& use) { return !is_inside(program_[use.first].operands[use.second]); });
    Branch branch{.condition = side.condition,
                  .side = side.holds,
                  .before = {side.condition},
                  .values = {},
                  .first_result = next_result_};
    Ids choices;
    for (const auto& [user, operand] : side.uses) {
      choices.push_back(user);
      branch.values.push_back(program_[user].operands[operand]);
    }
    visit(program_, branch.values, [&](Id id) {
      if (!is_inside(id)) branch.before.push_back(id);
      return is_inside(id);
    });
    if (!can_run_early(branch, choices)) return false;
    for (const auto& [user, operand] : side.uses)
      branches_.choices.try_emplace(user, program_[user]).first->second.operands[operand] = next_result_++;
    branches_.all.push_back(std::move(branch));
    return true;
  }

  const Program& program_;
  bool is_scalar_;
  /// For each instruction, the deepest side that holds all of its uses.
  std::vector<std::size_t> homes_;
  /// Whether an instruction depends on a load, or on anything else but arithmetic on variables.
  std::vector<bool> is_indirect_;
  std::vector<bool> is_late_; ///< Whether an instruction depends on a `MemberValue`.
  std::set<Id> conditions_;
  std::vector<Side> sides_{1};
  std::map<std::tuple<std::size_t, std::pair<Id, bool>, Ids, bool>, std::size_t> side_numbers_;
  Branches branches_;
  Id next_result_ = program_.size();
};

} // namespace

const Branch& Branches::giving(Id result) const {
  return *std::prev(std::ranges::upper_bound(all, result, {}, &Branch::first_result));
}

bool is_pure(const Program& program, Id id) {
  const Instruction& instruction = program[id];
  return instruction.code == Code::apply ||
         (instruction.code == Code::load && program[instruction.as<Load>().array].is<Input>());
}

bool is_fault_detail(const Instruction& field) {
  return has_role(field, VariableRole::fault) && field.type != Type::boolean;
}

std::optional<Id> flag_of_single_step(const Program& program, const Loop& loop) {
  std::optional<Id> flag;
  visit(program, {loop.test}, [&](Id term) {
    const std::size_t field = position_in(loop.state, term);
    if (field < loop.state.size() && loop.next[field] == Program::no) flag = term;
    return program[term].is(Op::bit_and);
  });
  return flag;
}

Branches find_branches(const Program& program, const Ids& roots, bool is_scalar) {
  return BranchFinder(program, is_scalar).run(roots);
}

} // namespace espalier::detail::ir
