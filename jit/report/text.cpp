// Describes a Plan as text.
#include "report/describe_kernel.hpp"
#include "report/explanation.hpp"
#include "threads.hpp"
#include "tile_shape.hpp"

#include <fmt/format.h>

#include <set>

namespace espalier::detail {
namespace {

std::string counted(std::int64_t count, const char* one, const char* many) {
  return fmt::format("{} {}", count, count == 1 ? one : many);
}

std::string tiles_of(const Explanation& explanation, const step::Launch& launch) {
  const TileTraits& traits = explanation.kernel_of(launch).traits.as<form::TiledPipeline>().tiles;
  const std::vector<std::int64_t> extents = likely_extents(explanation, launch);
  std::vector<std::int64_t> tile(extents.size());
  if (explanation.target == Target::cuda) {
    tile = traits.tile_on_gpu;
  } else {
    choose_cpu_tile(tile, traits, extents, usable_threads(explanation.engine->options.threads));
  }
  return fmt::format(", in tiles of [{}]{}", fmt::join(tile, ", "),
                     traits.state.empty() ? "" : fmt::format(" and {} steps", traits.depth));
}

std::vector<Slot> reads_of(const step::Launch& launch) {
  std::set<Slot> reads(launch.inputs.begin(), launch.inputs.end());
  for (const step::Output& output : launch.outputs) {
    if (output.size == step::Output::Size::source) reads.insert(output.source);
  }
  return {reads.begin(), reads.end()};
}

std::string launch_line(const Explanation& explanation, const step::Launch& launch) {
  std::vector<std::string> reads;
  std::vector<std::string> writes;
  for (const Slot buffer : reads_of(launch)) reads.push_back(explanation.buffer_names.at(buffer));
  for (const step::Output& output : launch.outputs)
    writes.push_back(fmt::format("{} ({})", explanation.buffer_names.at(output.buffer), name_of(output.type)));
  return fmt::format("kernel{}: {}{}{}{} -> {}; {}", launch.kernel, work_of(explanation, launch),
                     explanation.scalars[launch.guard] == Bits{1} ? "" : ", if needed", reads.empty() ? "" : ": ",
                     fmt::join(reads, ", "), fmt::join(writes, ", "), describe_cost(explanation.kernel_of(launch)));
}

std::string choice_line(const Explanation& explanation, const step::SelectArray& choice) {
  const auto& names = explanation.buffer_names;
  const std::optional<Bits>& condition = explanation.scalars[choice.condition];
  if (condition && explanation.engine->options.ranks)
    return fmt::format("{} = {}", names.at(choice.result),
                       names.at(*condition != 0 ? choice.if_true : choice.if_false));
  return fmt::format("{} = {} or {}", names.at(choice.result), names.at(choice.if_true), names.at(choice.if_false));
}

/// Maps the first step of each loop to its last, if all of its kernels are for huge rows that are not shown.
std::map<std::size_t, std::size_t> hidden_loops(const Explanation& explanation) {
  const std::vector<Step>& steps = explanation.lowered.plan.steps;
  std::map<std::size_t, std::size_t> loops;
  for (std::size_t last = 0; last < steps.size() && !explanation.has_huge_rows; ++last) {
    const auto* jump = std::get_if<step::Jump>(&steps[last]);
    if (jump == nullptr || jump->unless) continue;
    std::set<bool> kinds;
    for (const Step& any : std::span(steps).subspan(jump->target, last - jump->target)) {
      if (const auto* launch = std::get_if<step::Launch>(&any)) kinds.insert(launch->is_for_huge_rows);
    }
    if (kinds != std::set{true}) continue;
    // A loop begins with the assignment of its first state.
    std::size_t first = jump->target - 1;
    while (!std::holds_alternative<step::Assign>(steps[first])) --first;
    loops[first] = last;
  }
  return loops;
}

} // namespace

std::string work_of(const Explanation& explanation, const step::Launch& launch) {
  const ir::Kernel& kernel = explanation.kernel_of(launch);
  std::vector<std::string> extents;
  for (const Slot extent : launch.extents) {
    const std::optional<Bits>& value = explanation.scalars[extent];
    extents.push_back(value ? std::to_string(from_bits<std::int64_t>(*value)) : "?");
  }
  return describe_space(kernel, extents) + describe_halo(explanation.lowered.kernels[launch.kernel].halo) +
         (kernel.traits.is<form::TiledPipeline>() ? tiles_of(explanation, launch) : "");
}

std::string text_of(const Explanation& explanation) {
  const std::vector<Step>& steps = explanation.lowered.plan.steps;
  const auto& names = explanation.buffer_names;
  std::string text = fmt::format("{}, {}\n", counted(std::ssize(explanation.launches), "kernel", "kernels"),
                                 counted(explanation.temporaries, "temporary", "temporaries"));
  if (explanation.engine->options.target == Target::automatic)
    text += fmt::format("on the {}: {}\n", explanation.target == Target::cuda ? "GPU" : "CPU", explanation.reason);
  std::set<std::size_t> loop_starts;
  for (const Step& any : steps) {
    if (const auto* jump = std::get_if<step::Jump>(&any); jump != nullptr && !jump->unless)
      loop_starts.insert(jump->target);
  }
  std::size_t depth = 0;
  const auto say = [&](const std::string& line) { text += std::string(2 * depth, ' ') + line + '\n'; };
  std::string_view pass;
  const auto say_launch = [&](const step::Launch& launch) {
    const std::string_view own = explanation.graph.pass_of(explanation.lowered.kernels[launch.kernel].origins);
    if (std::exchange(pass, own) != own) say(heading_of(own));
    say(launch_line(explanation, launch));
  };
  const auto say_exchanges = [&](std::size_t step, bool after_kernel) {
    for (const ranks::Exchange& exchange : explanation.exchanges) {
      if (exchange.step == step && exchange.follows_kernel() == after_kernel) say(describe(explanation, exchange));
    }
  };
  std::set<std::size_t> first_step_ends;
  const std::map<std::size_t, std::size_t> hidden = hidden_loops(explanation);
  for (std::size_t k = 0; k < steps.size(); ++k) {
    depth -= first_step_ends.count(k);
    if (hidden.contains(k)) {
      k = hidden.at(k);
      continue;
    }
    if (loop_starts.contains(k)) {
      say("loop:");
      ++depth;
    }
    say_exchanges(k, /*after_kernel=*/false);
    if (const auto* launch = std::get_if<step::Launch>(&steps[k]); launch != nullptr && is_shown(explanation, *launch))
      say_launch(*launch);
    say_exchanges(k, /*after_kernel=*/true);
    if (const auto* choice = std::get_if<step::SelectArray>(&steps[k]);
        choice != nullptr && names.at(choice->result) != names.at(choice->if_false))
      say(choice_line(explanation, *choice));
    if (const auto* slice = std::get_if<step::Slice>(&steps[k]))
      say(fmt::format("{} = part of {}", names.at(slice->result), names.at(slice->source)));
    if (const auto* assign = std::get_if<step::Assign>(&steps[k])) {
      for (const auto& [to, from] : assign->buffers) say(fmt::format("{} = {}", names.at(to), names.at(from)));
    }
    const auto* jump = std::get_if<step::Jump>(&steps[k]);
    if (jump != nullptr && !jump->unless) --depth;
    if (jump != nullptr && jump->skips_first_step_work) {
      say("in the first step only:");
      ++depth;
      first_step_ends.insert(jump->target);
    }
  }
  if (const std::vector<std::string> ways = nested_work_in(explanation); !ways.empty())
    text += fmt::format("nested work:\n  {}\n", fmt::join(ways, "\n  "));
  const std::vector<std::string> reasons = separations_in(explanation);
  return reasons.empty() ? text : fmt::format("{}not fused:\n  {}\n", text, fmt::join(reasons, "\n  "));
}

} // namespace espalier::detail
