// Lets a fold skip the totals that every reader would discard. The conditions under which each total is read become the
// fold's mask, and its kernel then leaves out the rows, vectors or tiles that keep nothing.
//
//   s[i, j] = fold over k of ...;  j <= i ? s[i, j] : 0   becomes   s[i, j] = fold over k, where j <= i, of ...
#include "ir/kernel.hpp"
#include "ir/rewrite.hpp"
#include "optimize/passes.hpp"

#include <algorithm>
#include <map>
#include <unordered_set>

namespace espalier::detail::ir {
namespace {

constexpr std::size_t longest_mask = 24;
constexpr int most_inlined_masks = 4;
constexpr std::size_t value_of_raise = 1; // Its place among the operands.

class MaskFinder {
public:
  explicit MaskFinder(Program& program) : program_(program), builder_(program) {}

  /// Gives each fold that needs a mask, with that mask. Readers come before the operations that they read.
  std::unordered_map<Id, Id> run() {
    const Ids all = survey();
    for (const Id root : program_.roots()) want_all(root);
    std::unordered_map<Id, Id> masked;
    for (const Id id : candidates_.empty() ? Ids{} : all) {
      const Instruction& instruction = program_[id];
      const auto read = instruction.match<Read>();
      if (read && !program_.varies(id)) want(*read, {}, Program::yes);
      if (!read && !instruction.is<Result>())
        std::ranges::for_each(instruction.operands, [&](Id each) { want_all(each); });
      if (instruction.is<Loop>() && !program_.varies(id)) want_all_read_in(instruction.operands);
      if (!instruction.is<Operation>() || program_.varies(id)) continue;
      auto operation = instruction.as<Operation>();
      const Id wanted = wanted_.contains(id) ? wanted_.at(id) : Program::yes;
      follow(operation, operation.is<Generate>() ? wanted : Program::yes);
      if (!operation.is<Fold>() || wanted == Program::yes) continue;
      operation.keep = builder_.both(operation.keep, wanted);
      masked[id] = builder_.add(operation);
    }
    return masked;
  }

private:
  /// Finds the folds along an axis and the maps of them, and gives all work from the last to the first.
  Ids survey() {
    Ids all = all_work(program_);
    for (const Id id : all) {
      const Instruction& instruction = program_[id];
      const auto fold = instruction.is<Fold>() ? instruction.match<Operation>() : std::nullopt;
      const bool is_plain_fold = fold && fold->outer_axes() != 0 && !fold->is_segmented() && !fold->finds_fault() &&
                                 !fold->is_recurrence() && !fold->combiner().extreme && !program_.prints_itself(id);
      const bool follows = std::ranges::any_of(instruction.operands, [&](Id each) { return reaches_.contains(each); });
      if (is_plain_fold || (follows && instruction.is<Generate>())) candidates_.insert(id);
      if (candidates_.contains(id) || (follows && (instruction.is<Result>() || program_.varies(id))))
        reaches_.insert(id);
    }
    std::ranges::reverse(all);
    return all;
  }

  void want_all(Id array) {
    const Id maker = program_.source_of(array).value_or(array);
    if (candidates_.contains(maker)) wanted_[maker] = Program::yes;
  }

  void want_all_read_in(const Ids& roots) {
    visit(program_, roots, [&](Id id) {
      want_all(id);
      return program_.varies(id) && reaches_.contains(id);
    });
  }

  /// Records that `read` is needed where `condition`, a function of `indices`, holds.
  void want(const Read& read, const Ids& indices, Id condition) {
    const Id maker = program_.source_of(read.array).value_or(read.array);
    if (!candidates_.contains(maker)) return;
    const auto operation = program_[maker].as<Operation>();
    const Ids own = operation.is<Fold>() ? operation.outer_indices() : operation.indices;
    Id here = Program::yes;
    if (std::ranges::is_permutation(read.indices, indices)) {
      // The reader may take only some of the totals, and the reads in its condition are safe only for those.
      const Id is_read = builder_.all_inside(own, program_.extents(read.indices));
      here = substitution(builder_, read.indices, own, is_read)(condition);
    } else if (std::ranges::none_of(read.indices, [&](Id index) { return program_.varies(index); })) {
      here = builder_.all_equal(own, read.indices);
    }
    Id& wanted = wanted_.try_emplace(maker, Program::no).first->second;
    wanted = builder_.either(wanted, here);
    // A mask must not pull its fold into a loop that only the readers are in.
    const auto is_in_scope = [&](Id variable) {
      return program_.uses(maker, variable) || std::ranges::count(own, variable) > 0;
    };
    if (!is_simple(wanted) || !std::ranges::all_of(program_.free_variables(wanted), is_in_scope)) wanted = Program::yes;
  }

  /// A mask must be cheap, and known before any kernel of this step has run.
  [[nodiscard]] bool is_simple(Id condition) const {
    std::size_t length = 0;
    visit(program_, {condition}, [&](Id id) { return program_.varies(id) && ++length <= longest_mask; });
    return length <= longest_mask && !program_.needs_work(condition) && !program_.may_raise(condition);
  }

  /// Passes the condition under which each part of an element matters on to its operands. Only arithmetic may be given
  /// a skipped total: a check, a read or a loop could fail on it, or never end.
  void follow(const Operation& operation, Id wanted) {
    std::map<Id, Id, std::greater<>> conditions;
    const auto need = [&](Id id, Id condition) {
      if (!reaches_.contains(id) || !program_.varies(id)) return;
      Id& known = conditions.try_emplace(id, Program::no).first->second;
      known = builder_.either(known, condition);
    };
    for (const Id root : join(body_of(operation), totals_of(operation)))
      need(root, operation.is<Generate>() ? wanted : Program::yes);
    while (!conditions.empty()) {
      const auto [id, known] = *conditions.begin();
      conditions.erase(conditions.begin());
      const Id condition = is_simple(known) ? known : Program::yes;
      const Instruction& instruction = program_[id];
      if (const auto read = instruction.match<Read>()) want(*read, operation.indices, condition);
      const std::optional<Id> chooser = simple_condition(instruction);
      for (std::size_t k = 0; k < instruction.operands.size(); ++k) {
        const bool is_value = instruction.is<Apply>() || (instruction.is<Raise>() && k == value_of_raise);
        const Id side = !chooser || k == 0 ? Program::yes : k == 1 ? *chooser : builder_.negation(*chooser);
        need(instruction.operands[k], is_value ? builder_.both(condition, side) : Program::yes);
      }
    }
  }

  /// The condition of a `select`, with the maps that it reads inlined.
  std::optional<Id> simple_condition(const Instruction& instruction) {
    const std::optional<Select> choice = instruction.select();
    const std::optional<Ids> plain =
        choice ? with_maps_inlined(
                     builder_, {choice->condition}, [](Id) { return true; }, most_inlined_masks)
               : std::nullopt;
    return plain && is_simple(plain->front()) ? std::optional(plain->front()) : std::nullopt;
  }

  Program& program_;
  Builder builder_;
  std::unordered_set<Id> candidates_;
  std::unordered_set<Id> reaches_;    ///< The candidates, their results, and the parts of elements that read them.
  std::unordered_map<Id, Id> wanted_; ///< For each candidate, where it is needed, as a function of its own indices.
};

} // namespace

void mask_folds(Program& program) { replace_all(program, MaskFinder(program).run(), simplifying(Builder(program))); }

} // namespace espalier::detail::ir
