// Guards are formulas of `and`, `or`, `not` and `select` over other conditions. The check gives each such condition
// random values in 64 scenarios, one for each bit of a word, and evaluates the formulas in all of them at once. So it
// may miss a violation, but one that it finds does follow from the formulas.
#include "ir/verify_guards.hpp"

#include "ir/rewrite.hpp"

#include <algorithm>
#include <map>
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
      const Id equal = equals_[id] = first_equal_to(id);
      const bool is_scalar = program[id].rank == no_rank;
      if (is_scalar && program[id].type == Type::boolean) truths_[id] = equal == id ? evaluate(id) : truths_.at(equal);
      if (is_scalar && program[id].type == Type::i64)
        positive_[id] = equal == id ? is_positive(id) : positive_.at(equal);
      if (program[id].is<Index>()) steps_[id] = positive_.at(program.extent_of(id));
    }
  }

  std::optional<Id> run() {
    for (const Id result : program_.results) used_[result] = every_scenario;
    // Each instruction comes after its operands, so all of its users have been seen by the time it is.
    for (const Id id : reached_ | std::views::reverse) {
      const Instruction& instruction = program_[id];
      const bool is_kernel = instruction.is<ClusterLaunch>() || instruction.is<LibraryCall>() ||
                             (instruction.is<PerElement>() && !program_.varies(id));
      if (is_kernel && (used_[id] & ~passes_guard(instruction)) != 0) return id;
      pass_on(id, (is_kernel ? passes_guard(instruction) : used_[id]) & is_reached(id));
    }
    return std::nullopt;
  }

private:
  /// The first instruction that differs from this one only in its checks, which change no value.
  Id first_equal_to(Id id) {
    const Instruction& instruction = program_[id];
    if (const auto raise = instruction.match<Raise>()) return equals_.at(raise->value);
    Ids operands = instruction.operands;
    for (Id& operand : operands) operand = equals_.at(operand);
    return firsts_.try_emplace({instruction.code, instruction.type, instruction.attributes, operands}, id)
        .first->second;
  }

  Scenarios evaluate(Id condition) {
    const Instruction& instruction = program_[condition];
    if (const std::optional<Bits> constant = program_.constant_value(condition))
      return *constant != 0 ? every_scenario : 0;
    if (const std::optional<Id> opposite = instruction.unary(Op::bit_not)) return ~truths_.at(*opposite);
    if (const std::optional<Binary> both = instruction.binary(Op::bit_and))
      return truths_.at(both->left) & truths_.at(both->right);
    if (const std::optional<Binary> either = instruction.binary(Op::bit_or))
      return truths_.at(either->left) | truths_.at(either->right);
    if (const std::optional<Binary> less = instruction.binary(Op::less);
        less && program_.constant_value(less->left) == Bits{0} && positive_.contains(less->right))
      return positive_.at(less->right);
    const std::optional<Select> choice = instruction.select();
    if (!choice) return random_();
    const Scenarios first = truths_.at(choice->condition);
    return (first & truths_.at(choice->if_true)) | (~first & truths_.at(choice->if_false));
  }

  [[nodiscard]] Scenarios passes_guard(const Instruction& kernel) const {
    const auto cluster = kernel.match<ClusterLaunch>();
    return truths_.at(guard_of(cluster ? program_[cluster->members[0]] : kernel));
  }

  /// The scenarios in which an integer is positive.
  Scenarios is_positive(Id extent) {
    const std::optional<Select> choice = program_[extent].select();
    if (const std::optional<Bits> constant = program_.constant_value(extent))
      return from_bits<std::int64_t>(*constant) > 0 ? every_scenario : 0;
    // The Plan gets 0 for the count of a kernel that it skipped.
    if (const std::optional<Id> kernel = program_.source_of(extent); kernel && program_[*kernel].is<ClusterLaunch>())
      return (random_() | random_()) & passes_guard(program_[*kernel]);
    if (!choice) return random_() | random_();
    const Scenarios first = truths_.at(choice->condition);
    return (first & positive_.at(choice->if_true)) | (~first & positive_.at(choice->if_false));
  }

  /// Where each index and each loop around an instruction may take a step.
  [[nodiscard]] Scenarios is_reached(Id id) const {
    Scenarios reached = every_scenario;
    for (const Id variable : program_.free_variables(id)) {
      if (const auto found = steps_.find(variable); found != steps_.end()) reached &= found->second;
    }
    return reached;
  }

  /// Narrows `used` to the scenarios in which inner work is not skipped.
  void enter(Id condition, Scenarios& used) {
    used_[condition] |= used;
    used &= truths_.at(condition);
  }

  /// Records in which scenarios the operands of an instruction are used, given those in which it is.
  void pass_on(Id id, Scenarios used) {
    const Instruction& instruction = program_[id];
    if (const auto choice = instruction.match<SelectArray>()) {
      used_[choice->if_true] |= used & truths_.at(choice->condition);
      used_[choice->if_false] |= used & ~truths_.at(choice->condition);
      return;
    }
    // A kernel's other arguments only tell the runtime how to divide the launch.
    if (const auto cluster = instruction.match<ClusterLaunch>()) {
      for (const Id member : cluster->members) used_[member] |= used;
      return;
    }
    if (const auto loop = instruction.match<Loop>()) {
      for (const Id field : loop->state) steps_[field] = truths_.at(loop->enter);
      for (const Id first : loop->init) used_[first] |= used;
      for (const Id step : join({loop->test}, loop->next)) used_[step] |= used & truths_.at(loop->enter);
      return;
    }
    if (const auto pass = instruction.match<InnerPass>()) enter(pass->work.needed, used);
    if (const auto inner = instruction.match<InnerLoop>()) enter(inner->loop.enter, used);
    if (const auto inner = instruction.match<InnerCall>()) enter(inner->call.needed, used);
    // A scatter of no positions reads nothing but its destination.
    if (instruction.is<Scatter>()) {
      const auto scatter = instruction.as<Operation>();
      for (const Id array : arrays_of(scatter)) used_[array] |= used;
      for (const Id index : scatter.indices) used &= steps_.at(index);
    }
    // The Plan gets 0 for an element or a scalar that does not exist, so only a kernel needs its arrays.
    if (instruction.rank == no_rank && !is_work(instruction.code) && !program_.varies(id)) return;
    const auto read = instruction.match<Read>();
    const auto search = instruction.match<RowOf>();
    const Scenarios touches_array = read     ? truths_.at(read->guard)
                                    : search ? truths_.at(search->guard)
                                             : every_scenario;
    for (const Id operand : instruction.operands)
      used_[operand] |= program_[operand].rank == no_rank ? used : used & touches_array;
  }

  const Program& program_;
  Ids reached_;
  std::unordered_map<Id, Id> equals_;
  std::map<std::tuple<Code, Type, std::string, Ids>, Id> firsts_;
  std::unordered_map<Id, Scenarios> truths_, positive_, used_;
  std::unordered_map<Id, Scenarios> steps_; ///< For each index and each field of a loop's state.
  std::mt19937_64 random_;
};

} // namespace

std::optional<Id> find_unguarded_use(const Program& program) { return GuardChecker(program).run(); }

} // namespace espalier::detail::ir
