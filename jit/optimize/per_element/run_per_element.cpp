// Runs nested work one element at a time, where that is better than flattening it. The Plan still flattens the few
// elements that are too large for one thread, as Futhark's incremental flattening does (Henriksen et al., PPoPP 2019).
//
//   generate i: (fold over j of (scan over k of a[i, k])[j])   becomes   one kernel with two loops for each i
//
// One exit of a nest may need the result of another for all elements, as the values of ragged rows need their offsets.
// So each exit has a level, which is the most exits on any path from it to a result, and each level gets a kernel.
#include "ir/rewrite.hpp"
#include "optimize/nesting/space.hpp"
#include "optimize/passes.hpp"
#include "optimize/per_element/causes.hpp"
#include "optimize/per_element/exits.hpp"
#include "optimize/per_element/lower_nest.hpp"
#include "optimize/per_element/nest_kernel.hpp"
#include "optimize/per_element/row_work.hpp"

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

  void run() {
    std::map<Nest, Cause> causes;
    for (const auto& [nest, exits] : exits_.of_nests) {
      const std::optional<Cause> cause = cause_for(program_, nest, exits, policy_.choice);
      if (!cause) continue;
      causes.emplace(nest, *cause);
      chosen_.insert(exits.begin(), exits.end());
    }
    if (causes.empty()) return;
    find_levels();
    for (const auto& [nest, cause] : causes) replace(nest, cause);
    replace_all(program_, replacements_, simplifying(builder_));
  }

private:
  void find_levels() {
    for (const auto& [id, needs] : exits_.needs | std::views::reverse) {
      const int below = levels_[id] + (chosen_.contains(id) ? 1 : 0);
      for (const Id need : needs) levels_[need] = std::max(levels_[need], below);
    }
    for (const auto& [id, needs] : exits_.needs) {
      int lowest = chosen_.contains(id) ? levels_.at(id) : INT_MAX;
      for (const Id need : needs)
        lowest = std::min(lowest, lowest_exits_.contains(need) ? lowest_exits_.at(need) : INT_MAX);
      lowest_exits_[id] = lowest;
    }
  }

  void replace(const Nest& nest, Cause cause) {
    std::map<int, Ids> levels;
    for (const Id exit : exits_.of_nests.at(nest)) levels[levels_.at(exit)].push_back(exit);
    const Program::Attribution attribution(program_, program_.origin_of(nest.batch.back()));
    // All levels flatten the same elements, because the two ways may round differently, and so disagree on a length.
    const HugeRows huge = huge_rows(nest, levels.rbegin()->first);
    const auto kernels = levels | std::views::values;
    replacements_.merge(run_nest(builder_, nest, {kernels.begin(), kernels.end()}, cause, huge));
  }

  HugeRows huge_rows(const Nest& nest, int first_level) {
    if (policy_.choice == NestingPolicy::Choice::per_element) return {};
    if (policy_.choice == NestingPolicy::Choice::alternate)
      return {.is_huge = builder_.cast(builder_.both(nest.batch.back(), builder_.integer(1)), Type::boolean),
              .may_exist = Program::yes};
    const auto is_ready = [&](Id id) {
      const std::optional<Id> guard = program_[id].rank == no_rank ? Program::yes : guard_of_array(program_, id);
      return is_one_of(guard, Program::yes, nest.guard) && !program_[id].is<Lambda>() && lowest_exits_.contains(id) &&
             lowest_exits_.at(id) > first_level;
    };
    const std::optional<RowWork> work = estimate_row_work(builder_, nest, exits_.of_nests.at(nest), is_ready);
    if (!work) return {};
    const auto constant = [&](float value) { return builder_.constant(Type::f32, to_bits(value)); };
    const auto is_wide = [&](Id parallel) {
      return builder_.apply(Op::less_equal, {constant(policy_.least_parallel), parallel});
    };
    const Id some_is_wide = is_wide(over_all(nest, work->parallel, Op::max, nest.guard));
    const Id total = over_all(nest, work->total, Op::add, nest.guard);
    const auto is_much = [&](Id own) {
      return builder_.apply(Op::less_equal, {total, builder_.times(own, constant(policy_.shares))});
    };
    const Id may_exist = builder_.both(some_is_wide, is_much(over_all(nest, work->total, Op::max, nest.guard)));
    return {.is_huge = builder_.both(may_exist, builder_.both(is_wide(work->parallel), is_much(work->total))),
            .may_exist = may_exist};
  }

  /// The sum or the maximum of a `float` over all elements.
  Id over_all(const Nest& nest, Id value, Op op, Id guard) {
    Spaces spaces(builder_, guard);
    const Space rows = spaces.over(nest.batch);
    if (!program_.varies(value))
      return op == Op::max ? value : builder_.times(value, builder_.cast(rows.count, Type::f32));
    const Operation fold{
        .guard = guard,
        .indices = {rows.index},
        .elements = {spaces.flat(rows, value)},
        .kind = Fold{.init = {builder_.constant(Type::f32, 0)}, .combiner = builder_.combiner(op, Type::f32)}};
    return builder_.scalar_result(builder_.add(fold), 0, Type::f32);
  }

  Program& program_;
  Builder builder_;
  const NestingPolicy& policy_;
  Exits exits_;
  std::unordered_set<Id> chosen_;
  std::unordered_map<Id, int> levels_;
  std::unordered_map<Id, int> lowest_exits_; ///< The lowest level among the chosen exits that an instruction needs.
  std::unordered_map<Id, Id> replacements_;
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
  if (policy.choice != NestingPolicy::Choice::flatten) NestChooser(program, policy).run();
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
