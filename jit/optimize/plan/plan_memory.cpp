// Works out the lifetimes of buffers by a backward liveness analysis of the Plan's steps, and releases each buffer as
// soon as it is dead.
#include "optimize/plan/planner.hpp"

#include <algorithm>
#include <set>

namespace espalier::detail::ir {
namespace {

using Live = std::set<Slot>;

struct Effects {
  std::vector<Slot> uses, definitions;
};

Effects effects_of(const Step& any) {
  Effects effects;
  if (const auto* load = std::get_if<step::Load>(&any)) effects.uses = {load->buffer};
  if (const auto* choice = std::get_if<step::SelectArray>(&any))
    effects = {.uses = {choice->if_true, choice->if_false}, .definitions = {choice->result}};
  if (const auto* slice = std::get_if<step::Slice>(&any))
    effects = {.uses = {slice->source}, .definitions = {slice->result}};
  if (const auto* assign = std::get_if<step::Assign>(&any)) {
    for (const auto& [to, from] : assign->buffers) {
      effects.definitions.push_back(to);
      effects.uses.push_back(from);
    }
  }
  if (const auto* launch = std::get_if<step::Launch>(&any)) {
    effects.uses = launch->inputs;
    for (const step::Output& output : launch->outputs) {
      effects.definitions.push_back(output.buffer);
      if (output.size == step::Output::Size::source) effects.uses.push_back(output.source);
    }
  }
  return effects;
}

/// Lets an assignment move each source that dies with it, which then needs no release.
void drop_moved_buffers(Step& any, Live& dead) {
  auto* assign = std::get_if<step::Assign>(&any);
  if (assign == nullptr) return;
  const Effects effects = effects_of(any);
  const auto is_last_use = [&](const std::pair<Slot, Slot>& pair) {
    return dead.contains(pair.second) && std::ranges::count(effects.uses, pair.second) == 1 &&
           std::ranges::count(effects.definitions, pair.second) == 0;
  };
  assign->moves = assign->buffers.size() - std::ranges::partition(assign->buffers, is_last_use).size();
  for (const auto& pair : std::span(assign->buffers).first(assign->moves)) dead.erase(pair.second);
}

class Lifetimes {
public:
  explicit Lifetimes(Plan& plan) : plan_(plan) {
    for (const Step& any : plan.steps) {
      if (const auto* jump = std::get_if<step::Jump>(&any)) at_target_[jump->target];
    }
    while (walk_back()) {}
  }

  /// Where both fall between the same two steps, the releases that follow the earlier step come first. A jump lands
  /// after those, on the releases that belong to its target.
  void insert_releases() {
    std::vector<Step> steps;
    std::map<std::size_t, std::size_t> moved;
    const auto release = [&](const Live& buffers) {
      for (const Slot buffer : buffers) steps.emplace_back(step::Release{buffer});
    };
    for (std::size_t k = 0; k <= plan_.steps.size(); ++k) {
      if (at_target_.contains(k)) {
        moved[k] = steps.size();
        release(dead_at_target_[k]);
      }
      if (k == plan_.steps.size()) break;
      Live& dead = dead_after_[k];
      drop_moved_buffers(plan_.steps[k], dead);
      steps.push_back(std::move(plan_.steps[k]));
      release(dead);
    }
    for (Step& any : steps) {
      if (auto* jump = std::get_if<step::Jump>(&any)) jump->target = moved.at(jump->target);
    }
    plan_.steps = std::move(steps);
  }

private:
  /// Makes one backward pass. Returns true if the live set at some jump's target has changed, so that another is
  /// needed.
  bool walk_back() {
    bool changed = false;
    dead_after_.clear();
    dead_at_target_.clear();
    Live live;
    for (const PlanResult& result : plan_.results) {
      if (result.is_array) live.insert(result.slot);
    }
    for (std::size_t k = plan_.steps.size() + 1; k-- > 0;) {
      if (k < plan_.steps.size()) cross(k, live);
      if (const auto found = at_target_.find(k); found != at_target_.end())
        changed |= std::exchange(found->second, live) != live;
      if (const auto found = first_steps_.find(k); found != first_steps_.end()) {
        for (const Slot buffer : found->second.definitions) live.erase(buffer);
        live.insert(found->second.uses.begin(), found->second.uses.end());
      }
    }
    return changed;
  }

  /// The work that jump `k` skips runs only in the first step of its loop. So its inputs are live only on the way into
  /// the loop, and its results only from there on. `walk_back` applies both when it reaches the start of the loop.
  void cross_first_step(std::size_t k, Live& live, const Live& after) {
    Effects effects;
    std::ranges::set_difference(live, after, std::back_inserter(effects.uses));
    std::ranges::set_difference(after, live, std::back_inserter(effects.definitions));
    first_steps_[start_of_loop_around(k)] = std::move(effects);
    live = after;
  }

  [[nodiscard]] std::size_t start_of_loop_around(std::size_t k) const {
    for (std::size_t later = k;; ++later) {
      const auto* jump = std::get_if<step::Jump>(&plan_.steps.at(later));
      if (jump != nullptr && jump->target <= k) return jump->target;
    }
  }

  void cross(std::size_t k, Live& live) {
    if (const auto* jump = std::get_if<step::Jump>(&plan_.steps[k])) {
      const Live& there = at_target_[jump->target];
      if (jump->skips_first_step_work) {
        cross_first_step(k, live, there);
        return;
      }
      if (!jump->unless) live = there;
      Live& at_target = dead_at_target_[jump->target];
      std::ranges::set_difference(live, there, std::inserter(at_target, at_target.end()));
      for (const Slot buffer : there) {
        if (live.insert(buffer).second) dead_after_[k].insert(buffer);
      }
      return;
    }
    const Effects effects = effects_of(plan_.steps[k]);
    if (auto* launch = std::get_if<step::Launch>(&plan_.steps[k])) {
      for (step::Output& output : launch->outputs) {
        // A read that is the same at all positions is made before the launch, so the source need not be an input.
        const bool reads_in_place = output.is_also_input && std::ranges::count(launch->inputs, output.source) > 0;
        output.last_use = !live.contains(output.source) &&
                          std::ranges::count(effects.uses, output.source) == (reads_in_place ? 2 : 1);
      }
    }
    for (const auto* buffers : {&effects.uses, &effects.definitions}) {
      for (const Slot buffer : *buffers) {
        if (!live.contains(buffer)) dead_after_[k].insert(buffer);
      }
    }
    for (const Slot buffer : effects.definitions) live.erase(buffer);
    live.insert(effects.uses.begin(), effects.uses.end());
  }

  Plan& plan_;
  std::map<std::size_t, Live> at_target_, dead_at_target_, dead_after_;
  std::map<std::size_t, Effects> first_steps_; ///< By the start of the loop.
};

} // namespace

void plan_memory(Plan& plan) { Lifetimes(plan).insert_releases(); }

} // namespace espalier::detail::ir
