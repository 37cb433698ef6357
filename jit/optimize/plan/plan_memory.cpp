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
  if (const auto* pick = std::get_if<step::Pick>(&any))
    effects = {.uses = {pick->if_true, pick->if_false}, .definitions = {pick->result}};
  if (const auto* window = std::get_if<step::Window>(&any))
    effects = {.uses = {window->source}, .definitions = {window->result}};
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
      steps.push_back(std::move(plan_.steps[k]));
      if (const auto found = dead_after_.find(k); found != dead_after_.end()) release(found->second);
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
    }
    return changed;
  }

  void cross(std::size_t k, Live& live) {
    if (const auto* jump = std::get_if<step::Jump>(&plan_.steps[k])) {
      const Live& there = at_target_[jump->target];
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
      for (step::Output& output : launch->outputs)
        output.last_use = !live.contains(output.source) && std::ranges::count(effects.uses, output.source) == 1;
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
};

} // namespace

void plan_memory(Plan& plan) { Lifetimes(plan).insert_releases(); }

} // namespace espalier::detail::ir
