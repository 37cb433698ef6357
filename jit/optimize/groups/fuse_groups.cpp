// Replaces the folds of each group, and the reads of single members, by passes over the ungrouped elements. If a
// program does nothing else with its groups, the sort that builds them is no longer needed.
//
//   map(group(values, keys), sum)   becomes   table[keys[i]] += values[i] for each i
#include "ir/rewrite.hpp"
#include "optimize/groups/group_fold.hpp"
#include "optimize/groups/group_members.hpp"
#include "optimize/passes.hpp"

#include <algorithm>
#include <unordered_set>

namespace espalier::detail::ir {
namespace {

class GroupFuser {
public:
  /// `built` identifies, by `Grouping::numbers`, the groups that are sorted whatever this pass does.
  GroupFuser(Program& program, bool may_run_in_order, std::unordered_set<Id> built)
      : program_(program), builder_(program), may_run_in_order_(may_run_in_order), built_(std::move(built)) {}

  Rewriter rewriter() {
    return {program_, [this](Id id) { return before(id); },
            [this](Id old, Instruction instruction) {
              const Id id = after(std::move(instruction));
              if (built_.contains(old)) built_.insert(id);
              return id;
            }};
  }

private:
  Grouping& grouping_of(Id sizes) { return groupings_.try_emplace(sizes, builder_, sizes).first->second; }

  /// If only one member of a group is read from a map of that group, the map need not be stored.
  Verdict before(Id id) {
    if (!program_.needs_work(id)) return Verdict::replace(id);
    const auto read = program_[id].match<Read>();
    if (!read || !program_.varies(read->array)) return {};
    for (std::size_t axis = 0; const Id extent : program_.shape(read->array)) {
      const Id member = read->indices[axis++];
      const std::optional<Id> sizes = sizes_of_groups(program_, extent);
      if (!sizes || built_.contains(grouping_of(*sizes).numbers()) ||
          !std::ranges::includes(program_.free_variables(extent), program_.free_variables(member)))
        continue;
      if (const std::optional<Id> element = computed_alone(builder_, program_[id])) return Verdict::redirect(*element);
    }
    return {};
  }

  Id after(Instruction instruction) {
    if (const auto result = instruction.match<Result>();
        result && program_[result->source].is<Fold>() && program_.varies(result->source)) {
      const auto [place, added] = fused_.try_emplace(result->source);
      if (added) place->second = fused_results(place->first);
      if (!place->second.empty()) return place->second[result->number];
    }
    if (const std::optional<Id> value = single_member(instruction)) return *value;
    return builder_.add(std::move(instruction));
  }

  Ids fused_results(Id fold) {
    for (const Id index : program_[fold].as<Operation>().inner_indices()) {
      const std::optional<Id> sizes = sizes_of_groups(program_, program_.extent_of(index));
      if (!sizes) continue;
      Grouping& grouping = grouping_of(*sizes);
      return fold_by_table(builder_, grouping, fold, index,
                           {.may_run_in_order = may_run_in_order_, .are_built = built_.contains(grouping.numbers())});
    }
    return {};
  }

  std::optional<Id> single_member(const Instruction& read) {
    const std::optional<SortedRead> sorted = SortedRead::match(program_, read);
    if (!sorted || built_.contains(sorted->sort.keys)) return std::nullopt;
    Grouping* grouping = nullptr;
    visit(program_, {sorted->offsets}, [&](Id id) {
      if (grouping == nullptr && is_group_sizes(program_, id) && grouping_of(id).numbers() == sorted->sort.keys)
        grouping = &grouping_of(id);
      return grouping == nullptr && program_.needs_work(id);
    });
    if (grouping == nullptr) return std::nullopt;
    const Id guard = builder_.both(read.as<Read>().guard, builder_.all_inside({sorted->group}, {grouping->count()}));
    const std::optional<Id> position = grouping->find_member(sorted->group, sorted->member, guard, may_run_in_order_);
    if (!position) return std::nullopt;
    return sorted->value(builder_, *position,
                         builder_.both(guard, builder_.all_inside({*position}, {grouping->size()})));
  }

  Program& program_;
  Builder builder_;
  bool may_run_in_order_;
  std::unordered_set<Id> built_;
  std::unordered_map<Id, Grouping> groupings_; ///< The key is the array of the groups' sizes.
  std::unordered_map<Id, Ids> fused_;
};

/// The groupings that `roots` sort, each identified by `Grouping::numbers`.
std::unordered_set<Id> sorted_groups(const Program& program, const Ids& roots) {
  std::unordered_set<Id> numbers;
  visit(program, roots, [&](Id id) {
    if (const std::optional<Sort> sort = group_sort_of(program, id)) numbers.insert(sort->keys);
    return program.needs_work(id);
  });
  return numbers;
}

} // namespace

// If the groups have to be built anyway, most uses of them are cheaper as they are. A trial rewrite shows which groups
// those are.
void fuse_groups(Program& program, bool may_run_in_order) {
  const Ids roots = program.roots();
  std::unordered_set<Id> built = sorted_groups(program, roots);
  GroupFuser trial_fuser(program, may_run_in_order, {});
  Rewriter trial = trial_fuser.rewriter();
  const Ids fused = trial(roots);
  if (!built.empty()) {
    const std::unordered_set<Id> left = sorted_groups(program, fused);
    std::erase_if(built, [&](Id numbers) { return !left.contains(trial(numbers)); });
  }
  GroupFuser final_fuser(program, may_run_in_order, built);
  rewrite_roots(program, built.empty() ? std::move(trial) : final_fuser.rewriter());
}

} // namespace espalier::detail::ir
