#include "choose_target.hpp"
#include "codegen/nvptx/compiler.hpp"
#include "describe_kernel.hpp"
#include "engine_state.hpp"
#include "gpu/geometry.hpp"
#include "gpu/routines.hpp"
#include "report/explanation.hpp"
#include "threads.hpp"
#include "tile_shape.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace espalier {
namespace detail {
namespace {

// An extent that only a run can tell is taken to be large.
constexpr Bits assumed_extent = 1024;

std::string counted(int count, const char* one, const char* many) {
  return fmt::format("{} {}", count, count == 1 ? one : many);
}

void name_buffers(Explanation& explanation) {
  const Plan& plan = explanation.lowered.plan;
  std::map<Slot, std::string>& names = explanation.buffer_names;
  for (Slot slot = 0; slot < explanation.inputs; ++slot) names[slot] = fmt::format("input{}", slot);
  for (std::size_t k = 0; k < plan.results.size(); ++k) {
    if (plan.results[k].is_array) names.try_emplace(plan.results[k].slot, fmt::format("result{}", k));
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
  for (Slot slot = 0, others = 0; slot < plan.buffers; ++slot) {
    if (!names.contains(slot)) names[slot] = fmt::format("array{}", others++);
  }
}

std::int64_t likely_value(const Explanation& explanation, Slot extent) {
  return std::max<std::int64_t>(from_bits<std::int64_t>(explanation.scalars[extent].value_or(assumed_extent)), 0);
}

std::vector<std::int64_t> likely_extents(const Explanation& explanation, const step::Launch& launch) {
  std::vector<std::int64_t> extents;
  for (const Slot extent : launch.extents) extents.push_back(likely_value(explanation, extent));
  return extents;
}

std::string tiles_of(const Explanation& explanation, const step::Launch& launch) {
  const TileTraits& traits = explanation.lowered.kernels[launch.kernel].kernel->traits.tiles;
  const std::vector<std::int64_t> extents = likely_extents(explanation, launch);
  std::vector<std::int64_t> tile(extents.size());
  if (explanation.target == Target::cuda) {
    tile = gpu_tile(traits).value();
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
                     fmt::join(reads, ", "), fmt::join(writes, ", "),
                     describe_cost(*explanation.lowered.kernels[launch.kernel].kernel));
}

std::string pick_line(const Explanation& explanation, const step::Pick& pick) {
  const auto& names = explanation.buffer_names;
  const std::optional<Bits>& condition = explanation.scalars[pick.condition];
  if (condition && explanation.engine->options.ranks)
    return fmt::format("{} = {}", names.at(pick.result), names.at(*condition != 0 ? pick.if_true : pick.if_false));
  return fmt::format("{} = {} or {}", names.at(pick.result), names.at(pick.if_true), names.at(pick.if_false));
}

/// For the GPU that is there, or without one, for the oldest.
gpu::Image gpu_image(const Explanation& explanation) {
  std::vector<codegen::nvptx::NamedKernel> kernels;
  for (const step::Launch* launch : explanation.launches) {
    const ir::Kernel& kernel = *explanation.lowered.kernels[launch->kernel].kernel;
    if (is_routine(kernel.traits)) {
      for (int number = 0; const gpu::Variant& variant : gpu::steps_of(kernel.traits))
        kernels.push_back(
            {.kernel = &kernel, .variant = variant, .name = fmt::format("kernel{}_{}", launch->kernel, number++)});
      continue;
    }
    std::vector<std::int64_t> counts;
    for (const step::Output& output : launch->outputs) counts.push_back(likely_value(explanation, output.count));
    kernels.push_back(
        {.kernel = &kernel,
         .variant =
             gpu::geometry_of(kernel.traits, likely_extents(explanation, *launch), launch->outputs, counts).variant,
         .name = fmt::format("kernel{}", launch->kernel)});
  }
  const gpu::Device* device = gpu::Device::try_open();
  return codegen::nvptx::compile(kernels, device != nullptr ? device->capability() : gpu::oldest_capability);
}

template <class Show> std::string each_kernel(const Explanation& explanation, const Show& show) {
  std::string text;
  for (const step::Launch* launch : explanation.launches) {
    const ir::Kernel& kernel = *explanation.lowered.kernels[launch->kernel].kernel;
    if (is_routine(kernel.traits)) continue;
    const std::vector<std::int64_t> extents = likely_extents(explanation, *launch);
    const Variant variant = geometry_of(kernel.traits, extents).variant;
    text += std::invoke(show, explanation.engine->code.compiler(), kernel, variant,
                        fmt::format("kernel{}", launch->kernel));
  }
  return text;
}

/// Ranks have several ways to run some kernels, of which the sizes choose one.
bool is_shown(const Explanation& explanation, const step::Launch& launch) {
  return !launch.split || explanation.scalars[launch.guard] != Bits{0};
}

void find_launches(Explanation& explanation) {
  explanation.launches.clear();
  for (const Step& any : explanation.lowered.plan.steps) {
    const auto* launch = std::get_if<step::Launch>(&any);
    if (launch != nullptr && is_shown(explanation, *launch)) explanation.launches.push_back(launch);
  }
}

void specialize_kernels(Explanation& explanation) {
  for (const step::Launch* launch : explanation.launches) {
    ir::Pins pins;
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

std::string work_of(const Explanation& explanation, const step::Launch& launch) {
  const ir::Kernel& kernel = *explanation.lowered.kernels[launch.kernel].kernel;
  std::vector<std::string> extents;
  for (const Slot extent : launch.extents) {
    const std::optional<Bits>& value = explanation.scalars[extent];
    extents.push_back(value ? std::to_string(from_bits<std::int64_t>(*value)) : "?");
  }
  return describe_space(kernel, extents) + describe_halo(explanation.lowered.kernels[launch.kernel].halo) +
         (kernel.traits.form == Form::stages ? tiles_of(explanation, launch) : "");
}

Report make_report(std::shared_ptr<EngineState> engine, const Listing& listing) {
  const Arguments arguments = listing.arguments();
  auto explanation = std::make_shared<Explanation>();
  explanation->lowered = lower(listing, literal_values(listing, arguments.scalars), Purpose(engine->options));
  explanation->target =
      choose_target(engine->options.target, explanation->lowered.plan, arguments, &explanation->reason);
  explanation->engine = std::move(engine);
  explanation->graph = UserGraph(listing);
  explanation->inputs = listing.input_count();
  explanation->scalars = known_scalars(explanation->lowered.plan, arguments.scalars);
  find_launches(*explanation);
  name_buffers(*explanation);
  if (explanation->engine->options.ranks) explanation->exchanges = exchanges_in(*explanation, arguments);
  return Report(std::move(explanation));
}

} // namespace detail

namespace step = detail::step;

Report::Report(std::shared_ptr<const detail::Explanation> explanation) : explanation_(std::move(explanation)) {}
Report::Report(const Report& other) = default;
Report& Report::operator=(const Report& other) = default;
Report::~Report() = default;

Report Report::specialized() const {
  auto copy = std::make_shared<detail::Explanation>(*explanation_);
  detail::find_launches(*copy);
  detail::specialize_kernels(*copy);
  return Report(std::move(copy));
}

Target Report::target() const { return explanation_->target; }
std::string Report::reason() const { return explanation_->reason; }
int Report::kernels() const { return static_cast<int>(explanation_->launches.size()); }
int Report::temporaries() const { return explanation_->temporaries; }
std::string Report::llvm_ir() const {
  if (target() == Target::cuda) return detail::gpu_image(*explanation_).llvm_ir;
  return detail::each_kernel(*explanation_, &detail::codegen::CpuCompiler::llvm_ir);
}
std::string Report::assembly() const {
  if (target() == Target::cuda) return detail::gpu_image(*explanation_).ptx;
  return detail::each_kernel(*explanation_, &detail::codegen::CpuCompiler::assembly);
}

std::string Report::text() const {
  const std::vector<detail::Step>& steps = explanation_->lowered.plan.steps;
  const auto& names = explanation_->buffer_names;
  std::string text = fmt::format("{}, {}\n", detail::counted(kernels(), "kernel", "kernels"),
                                 detail::counted(temporaries(), "temporary", "temporaries"));
  if (explanation_->engine->options.target == Target::automatic)
    text += fmt::format("on the {}: {}\n", target() == Target::cuda ? "GPU" : "CPU", reason());
  std::set<std::size_t> loop_starts;
  for (const detail::Step& any : steps) {
    if (const auto* jump = std::get_if<step::Jump>(&any); jump != nullptr && !jump->unless)
      loop_starts.insert(jump->target);
  }
  std::size_t depth = 0;
  const auto say = [&](const std::string& line) { text += std::string(2 * depth, ' ') + line + '\n'; };
  const auto say_exchanges = [&](std::size_t step, bool after_kernel) {
    for (const detail::ranks::Exchange& exchange : explanation_->exchanges) {
      if (exchange.step == step && exchange.follows_kernel() == after_kernel) say(describe(*explanation_, exchange));
    }
  };
  for (std::size_t k = 0; k < steps.size(); ++k) {
    if (loop_starts.contains(k)) {
      say("loop:");
      ++depth;
    }
    say_exchanges(k, /*after_kernel=*/false);
    if (const auto* launch = std::get_if<step::Launch>(&steps[k]);
        launch != nullptr && detail::is_shown(*explanation_, *launch))
      say(detail::launch_line(*explanation_, *launch));
    say_exchanges(k, /*after_kernel=*/true);
    if (const auto* pick = std::get_if<step::Pick>(&steps[k])) say(detail::pick_line(*explanation_, *pick));
    if (const auto* window = std::get_if<step::Window>(&steps[k]))
      say(fmt::format("{} = part of {}", names.at(window->result), names.at(window->source)));
    if (const auto* assign = std::get_if<step::Assign>(&steps[k])) {
      for (const auto& [to, from] : assign->buffers) say(fmt::format("{} = {}", names.at(to), names.at(from)));
    }
    if (const auto* jump = std::get_if<step::Jump>(&steps[k]); jump != nullptr && !jump->unless) --depth;
  }
  const std::vector<std::string> reasons = not_fused();
  return reasons.empty() ? text : fmt::format("{}not fused:\n  {}\n", text, fmt::join(reasons, "\n  "));
}

std::vector<std::string> Report::exchanges() const {
  std::vector<std::string> sentences;
  for (const detail::ranks::Exchange& exchange : explanation_->exchanges)
    sentences.push_back(describe(*explanation_, exchange));
  return sentences;
}

std::string Report::dot() const { return detail::picture_of(*explanation_); }
std::vector<std::string> Report::not_fused() const { return detail::separations_in(*explanation_); }

} // namespace espalier
