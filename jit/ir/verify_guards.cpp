// Guards are formulas of `and`, `or`, `not` and `select` over other conditions. The check gives each such condition
// random values in 64 scenarios, one for each bit of a word, and evaluates the formulas in all of them at once. So it
// may miss a violation, but one that it finds does follow from the formulas.
#include "ir/verify_guards.hpp"

#include "ir/rewrite.hpp"

#include <algorithm>
#include <random>
#include <ranges>

namespace espalier::detail::ir {
namespace {

using Scenarios = std::uint64_t;
constexpr Scenarios every_scenario = ~Scenarios{0};

class GuardChecker {
public:
  explicit GuardChecker(const Program& program) : program_(program) {
    visit(program, program.roots(), [&](Id id) {
      reached_.push_back(id);
      return true;
    });
    std::ranges::sort(reached_);
    for (const Id id : reached_) {
      if (program[id].type == Type::boolean && program[id].rank == no_rank) truths_[id] = evaluate(id);
    }
  }

  std::optional<Id> run() {
    for (const Id result : program_.results) used_[result] = every_scenario;
    // Each instruction comes after its operands, so all of its users have been seen by the time it is.
    for (const Id id : reached_ | std::views::reverse) {
      const Instruction& instruction = program_[id];
      const bool is_kernel = instruction.is<ClusterLaunch>() || instruction.is<LibraryCall>();
      if (is_kernel && (used_[id] & ~runs(instruction)) != 0) return id;
      pass_on(id, is_kernel ? runs(instruction) : used_[id]);
    }
    return std::nullopt;
  }

private:
  Scenarios evaluate(Id condition) {
    const Instruction& instruction = program_[condition];
    if (const std::optional<Bits> constant = program_.constant_value(condition))
      return *constant != 0 ? every_scenario : 0;
    if (const std::optional<Id> opposite = instruction.unary(Op::bit_not)) return ~truths_.at(*opposite);
    if (const std::optional<Binary> both = instruction.binary(Op::bit_and))
      return truths_.at(both->left) & truths_.at(both->right);
    if (const std::optional<Binary> either = instruction.binary(Op::bit_or))
      return truths_.at(either->left) | truths_.at(either->right);
    const std::optional<Select> choice = instruction.select();
    if (!choice) return random_();
    const Scenarios first = truths_.at(choice->condition);
    return (first & truths_.at(choice->if_true)) | (~first & truths_.at(choice->if_false));
  }

  [[nodiscard]] Scenarios runs(const Instruction& kernel) const {
    const auto cluster = kernel.match<ClusterLaunch>();
    return truths_.at(guard_of(cluster ? program_[cluster->members[0]] : kernel));
  }

  /// Records in which scenarios the operands of an instruction are used, given those in which it is.
  void pass_on(Id id, Scenarios used) {
    const Instruction& instruction = program_[id];
    if (const auto choice = instruction.match<SelectArray>()) {
      used_[choice->if_true] |= used & truths_.at(choice->condition);
      used_[choice->if_false] |= used & ~truths_.at(choice->condition);
      return;
    }
    if (const auto loop = instruction.match<Loop>()) {
      for (const Id first : loop->init) used_[first] |= used;
      for (const Id step : join({loop->test}, loop->next)) used_[step] |= used & truths_.at(loop->enter);
      return;
    }
    // The Plan gets 0 for an element or a scalar that does not exist, so only a kernel needs its arrays.
    if (instruction.rank == no_rank && !is_work(instruction.code) && !program_.varies(id)) return;
    const auto read = instruction.match<Read>();
    for (const Id operand : instruction.operands)
      used_[operand] |= read && operand == read->array ? used & truths_.at(read->guard) : used;
  }

  const Program& program_;
  Ids reached_;
  std::unordered_map<Id, Scenarios> truths_, used_;
  std::mt19937_64 random_;
};

} // namespace

std::optional<Id> find_unguarded_use(const Program& program) { return GuardChecker(program).run(); }

} // namespace espalier::detail::ir
