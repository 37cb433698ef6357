// Runs nested work one element at a time, where that is better than flattening it. Threads still share the few
// elements that are too large for one, as in Futhark's incremental flattening (Henriksen et al., PPoPP 2019).
//
//   generate i: (fold over j of (scan over k of a[i, k])[j])   becomes   one kernel with two loops for each i
//
// One exit of a nest may need the result of another for all elements, as the values of ragged rows need their offsets.
// So each exit has a stage, which is the most exits on any path from it to a result, and each stage gets a kernel.
#include "ir/rewrite.hpp"
#include "optimize/passes.hpp"
#include "optimize/per_element/causes.hpp"
#include "optimize/per_element/exits.hpp"
#include "optimize/per_element/inner_maps.hpp"
#include "optimize/per_element/lower_nest.hpp"
#include "optimize/per_element/nest_kernel.hpp"
#include "optimize/per_element/row_work.hpp"
#include "optimize/per_element/streams.hpp"

#include <algorithm>
#include <climits>
#include <ranges>
#include <unordered_set>

namespace espalier::detail::ir {
namespace {

class NestChooser {
public:
  NestChooser(Program& program, const NestingPolicy& policy)
      : program_(program), builder_(program), policy_(policy), exits_(find_exits(program)) {}

  /// Returns whether to run again, on the nests inside huge elements that take turns. It must not run on a flattened
  /// copy, which it would choose again.
  bool run() {
    std::map<Nest, Cause> causes;
    for (const auto& [nest, exits] : exits_.of_nests) {
      const std::optional<Cause> cause = cause_for(program_, nest, exits, policy_.choice);
      if (!cause) continue;
      causes.emplace(nest, *cause);
      chosen_.insert(exits.begin(), exits.end());
    }
    if (causes.empty()) return false;
    find_stages();
    std::vector<Nest> nests;
    std::ranges::copy(causes | std::views::keys, std::back_inserter(nests));
    std::ranges::sort(nests, std::greater{},
                      [&](const Nest& nest) { return std::pair(exits_by_stage(nest).rbegin()->first, nest); });
    for (const Nest& nest : nests) join_stages(nest);
    for (const auto& [nest, cause] : causes) replace(nest, cause);
    replace_all(program_, replacements_, simplifying(builder_));
    return has_turns_ && !has_flattened_;
  }

private:
  void find_stages() {
    for (const auto& [id, needs] : exits_.needs | std::views::reverse) {
      const int below = stages_[id] + (chosen_.contains(id) ? 1 : 0);
      for (const Id need : needs) stages_[need] = std::max(stages_[need], below);
    }
    find_lowest_exits();
  }

  void find_lowest_exits() {
    for (const auto& [id, needs] : exits_.needs)
      lowest_exits_[id] = std::min(chosen_.contains(id) ? stages_.at(id) : INT_MAX, lowest_exit_below(id));
  }

  [[nodiscard]] int lowest_exit_below(Id id) const {
    int lowest = INT_MAX;
    for (const Id need : exits_.needs.at(id))
      lowest = std::min(lowest, lowest_exits_.contains(need) ? lowest_exits_.at(need) : INT_MAX);
    return lowest;
  }

  [[nodiscard]] std::map<int, Ids> exits_by_stage(const Nest& nest) const {
    std::map<int, Ids> stages;
    for (const Id exit : exits_.of_nests.at(nest)) stages[stages_.at(exit)].push_back(exit);
    return stages;
  }

  /// Each kernel repeats the work that it shares with another. So a stage joins the one before it, if all that it needs
  /// is ready by then.
  void join_stages(const Nest& nest) {
    std::optional<int> earlier;
    const std::map<int, Ids> stages = exits_by_stage(nest);
    for (const auto& [stage, exits] : stages | std::views::reverse) {
      if (!earlier || std::ranges::any_of(exits, [&](Id exit) { return lowest_exit_below(exit) <= *earlier; })) {
        earlier = stage;
        continue;
      }
      for (const Id exit : exits) stages_[exit] = *earlier;
      find_lowest_exits();
    }
  }

  void replace(const Nest& nest, Cause cause) {
    const std::map<int, Ids> stages = exits_by_stage(nest);
    const Program::Attribution attribution(program_, program_.origin_of(nest.batch.back()));
    // The same elements are huge in all stages, because the two ways may round differently, and so disagree on a
    // length.
    const HugeRows huge = huge_rows(nest, stages.rbegin()->first);
    if (huge.is_huge != Program::no) (huge.in_turn ? has_turns_ : has_flattened_) = true;
    const auto kernels = stages | std::views::values;
    replacements_.merge(run_nest(builder_, nest, {kernels.begin(), kernels.end()}, cause, huge));
  }

  HugeRows huge_rows(const Nest& nest, int first_stage) {
    if (policy_.choice == NestingPolicy::Choice::per_element) return {};
    const Ids exits = merge_chosen_versions(builder_, nest, exits_.of_nests.at(nest));
    const bool in_turn = policy_.takes_turns && OneRow(builder_, nest, exits).is_possible();
    if (policy_.choice == NestingPolicy::Choice::alternate)
      return {.is_huge = is_alternate(nest.batch.back(), in_turn), .may_exist = Program::yes, .in_turn = in_turn};
    if (policy_.takes_turns && Streams(builder_, nest).are_costly_when_shared(exits, in_turn)) return {};
    const auto is_ready = [&](Id id) {
      const std::optional<Id> guard = program_[id].rank == no_rank ? Program::yes : guard_of_array(program_, id);
      return is_one_of(guard, Program::yes, nest.guard) && !program_[id].is<Lambda>() && lowest_exits_.contains(id) &&
             lowest_exits_.at(id) > first_stage;
    };
    const std::optional<RowWork> work = estimate_row_work(builder_, nest, exits, is_ready);
    HugeRows huge = work ? huge_rows_by(builder_, nest, *work, policy_) : HugeRows{};
    huge.in_turn = in_turn;
    return huge;
  }

  /// Only the first few take turns, since each turn costs launches.
  Id is_alternate(Id index, bool in_turn) {
    const Id is_odd = builder_.cast(builder_.both(index, builder_.integer(1)), Type::boolean);
    return in_turn ? builder_.both(is_odd, builder_.less(index, builder_.integer(4))) : is_odd;
  }

  Program& program_;
  Builder builder_;
  const NestingPolicy& policy_;
  Exits exits_;
  std::unordered_set<Id> chosen_;
  std::unordered_map<Id, int> stages_;
  std::unordered_map<Id, int> lowest_exits_; ///< The lowest stage among the chosen exits that an instruction needs.
  std::unordered_map<Id, Id> replacements_;
  bool has_turns_ = false, has_flattened_ = false;
};

bool needs_scratch(const Program& program, const Nest& nest, const Combiner& combiner) {
  bool needs = false;
  visit(program, combiner.combined, [&](Id id) {
    if (needs || !program.needs_work(id) || !nest.owns(program, id) || program[id].is<PerElement>()) return false;
    needs = program[id].is<Loop>() ? needs_memory(program, program[id].as<Loop>())
                                   : properties_of(program[id].code).needs_memory;
    return !needs;
  });
  return needs;
}

} // namespace

void run_per_element(Program& program, const NestingPolicy& policy) {
  for (bool goes_on = policy.choice != NestingPolicy::Choice::flatten; goes_on;)
    goes_on = NestChooser(program, policy).run();
}

void run_operators_per_element(Program& program) {
  Builder builder(program);
  const auto before = [&](Id id) {
    if (!program.needs_work(id)) return Verdict::replace(id);
    auto operation = program[id].match<Operation>();
    const Nest nest{};
    if (!operation || !needs_scratch(program, nest, operation->combiner())) return Verdict{};
    Combiner combiner = operation->combiner();
    PerElement each = lower_nest(builder, nest, combiner.combined, {});
    each.cause = Cause::in_operator;
    const Id whole = builder.add(each);
    for (std::size_t k = 0; Id & field : combiner.combined)
      field = builder.scalar_result(whole, k++, program[field].type);
    operation->set_combiner(std::move(combiner));
    return Verdict::redirect(builder.add(*operation));
  };
  rewrite_roots(program, {program, before, simplifying(builder)});
}

} // namespace espalier::detail::ir
