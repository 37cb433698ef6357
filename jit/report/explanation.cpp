#include "report/explanation.hpp"

#include "engine/choose_target.hpp"
#include "engine/purpose.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace espalier::detail {
namespace {

constexpr Bits assumed_extent = 1024;

/// The choices between an array with the values of huge rows and one without, if the former is not shown.
std::vector<step::SelectArray> hidden_choices(const Explanation& explanation) {
  std::vector<step::SelectArray> choices;
  for (const Step& any : explanation.lowered.plan.steps) {
    const auto* choice = std::get_if<step::SelectArray>(&any);
    if (choice != nullptr && choice->is_for_huge_rows && !explanation.has_huge_rows) choices.push_back(*choice);
  }
  return choices;
}

void name_buffers(Explanation& explanation) {
  const Plan& plan = explanation.lowered.plan;
  std::map<Slot, std::string>& names = explanation.buffer_names;
  for (Slot slot = 0; slot < explanation.inputs; ++slot) names[slot] = fmt::format("input{}", slot);
  for (std::size_t k = 0; k < plan.results.size(); ++k) {
    if (plan.results[k].is_array) names.try_emplace(plan.results[k].slot, fmt::format("result{}", k));
  }
  for (const step::SelectArray& choice : hidden_choices(explanation)) {
    if (names.contains(choice.result)) names.try_emplace(choice.if_false, names.at(choice.result));
  }
  int scalars = 0;
  for (const step::Launch* launch : explanation.launches) {
    for (std::size_t k = 0; k < launch->outputs.size(); ++k) {
      if (names.contains(launch->outputs[k].buffer)) continue;
      const bool is_array = explanation.lowered.kernels[launch->kernel].is_array[k];
      names[launch->outputs[k].buffer] =
          is_array ? fmt::format("temporary{}", explanation.temporaries++) : fmt::format("scalar{}", scalars++);
    }
  }
  for (const step::SelectArray& choice : hidden_choices(explanation)) {
    if (names.contains(choice.if_false)) names[choice.result] = names.at(choice.if_false);
  }
  for (Slot slot = 0, others = 0; slot < plan.buffers; ++slot) {
    if (!names.contains(slot)) names[slot] = fmt::format("array{}", others++);
  }
}

void find_launches(Explanation& explanation) {
  explanation.launches.clear();
  explanation.has_huge_rows = std::ranges::any_of(explanation.lowered.plan.steps, [&](const Step& any) {
    const auto* launch = std::get_if<step::Launch>(&any);
    return launch != nullptr && launch->is_for_huge_rows && explanation.scalars[launch->guard] == Bits{1};
  });
  for (const Step& any : explanation.lowered.plan.steps) {
    const auto* launch = std::get_if<step::Launch>(&any);
    if (launch != nullptr && is_shown(explanation, *launch)) explanation.launches.push_back(launch);
  }
}

void specialize_kernels(Explanation& explanation) {
  for (const step::Launch* launch : explanation.launches) {
    Pins pins;
    for (std::size_t k = 0; k < launch->scalars.size(); ++k) {
      if (const std::optional<Bits>& value = explanation.scalars[launch->scalars[k]]) pins.push_back({k, *value});
    }
    std::shared_ptr<ir::Kernel>& kernel = explanation.lowered.kernels[launch->kernel].kernel;
    ir::Kernel copy = kernel_from(bytes_of(*kernel));
    ir::specialize(copy, pins);
    kernel = std::make_shared<ir::Kernel>(std::move(copy));
  }
}

} // namespace

std::shared_ptr<const Explanation> explanation_of(std::shared_ptr<EngineState> engine, const Listing& listing,
                                                  const Arguments& arguments, const Constants& constants) {
  auto explanation = std::make_shared<Explanation>();
  explanation->lowered = lower(listing, constants, purpose_of(engine->options));
  explanation->target = choose_target(engine->options, explanation->lowered.plan, arguments, &explanation->reason);
  explanation->engine = std::move(engine);
  explanation->graph = UserGraph(listing);
  explanation->inputs = listing.input_count();
  explanation->scalars = known_scalars(explanation->lowered.plan, arguments.scalars);
  find_launches(*explanation);
  name_buffers(*explanation);
  if (explanation->engine->options.ranks) explanation->exchanges = exchanges_in(*explanation, arguments);
  return explanation;
}

std::shared_ptr<const Explanation> with_specialized_kernels(const Explanation& explanation) {
  auto copy = std::make_shared<Explanation>(explanation);
  find_launches(*copy);
  specialize_kernels(*copy);
  return copy;
}

bool is_shown(const Explanation& explanation, const step::Launch& launch) {
  if (launch.is_for_huge_rows) return explanation.has_huge_rows;
  return !launch.split || explanation.scalars[launch.guard] != Bits{0};
}

std::int64_t likely_value(const Explanation& explanation, Slot extent) {
  return std::max<std::int64_t>(from_bits<std::int64_t>(explanation.scalars[extent].value_or(assumed_extent)), 0);
}

std::vector<std::int64_t> likely_extents(const Explanation& explanation, const step::Launch& launch) {
  std::vector<std::int64_t> extents;
  for (const Slot extent : launch.extents) extents.push_back(likely_value(explanation, extent));
  return extents;
}

} // namespace espalier::detail
