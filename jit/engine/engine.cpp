#include "engine/choose_target.hpp"
#include "engine/compile_ahead.hpp"
#include "engine/engine_state.hpp"
#include "engine/run_on_ranks.hpp"
#include "floating_mode.hpp"
#include "gpu/device.hpp"
#include "library_kernels.hpp"
#include "report/explanation.hpp"
#include "report/run_watcher.hpp"

#include <espalier/error.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace espalier {
namespace detail {
namespace {

constexpr int deepest_tile = 1024;

} // namespace

EngineState::EngineState(const Options& chosen)
    : Runner(chosen), code(options, chosen_instruction_set()),
      programs(options, code, Speculation::hoisted_work_succeeds), exact_programs(options, code, Speculation::none),
      frugal_programs(options, code, Speculation::vast_work_is_unneeded) {
  const DefaultFloatingMode mode;
  if (options.threads < 0 || options.threads > most_threads) {
    throw Error(fmt::format("Options: threads is {}, but must be from 1 to {}, or 0 for OpenMP's choice",
                            options.threads, most_threads));
  }
  if (options.device < 0)
    throw Error(fmt::format("Options: device is {}, but GPUs are numbered from 0", options.device));
  if (options.time_depth < 0 || options.time_depth > deepest_tile) {
    throw Error(fmt::format("Options: time_depth is {}, but must be from 1 to {}, or 0 for the engine's choice",
                            options.time_depth, deepest_tile));
  }
  if (std::ranges::any_of(options.tile, [](std::int64_t extent) { return extent < 1; }))
    throw Error(fmt::format("Options: tile is [{}], but its extents must be positive", fmt::join(options.tile, ", ")));
  if (!(options.specialize_after >= 0)) {
    throw Error(fmt::format("Options: specialize_after is {}, but must be a number of seconds, from 0 up",
                            options.specialize_after));
  }
  if (options.ranks && options.target != Target::cpu)
    throw DistributionError("Options: ranks share programs only on the CPU, so target must be Target::cpu");
}

EngineState::~EngineState() {
  cancel_jobs(&code);
  resources.pool->close();
}

void EngineState::share_hash_seed(std::span<Bits> scalars) const {
  if (options.ranks) std::ranges::replace(scalars, hash_seed(), options.ranks->seed());
}

std::shared_ptr<RunnableProgram> EngineState::prepare(const Listing& listing, std::span<Bits> scalars) {
  const DefaultFloatingMode mode;
  share_hash_seed(scalars);
  return options.target == Target::interpreter ? nullptr : programs.find_or_compile(listing, scalars);
}

ProgramCache& EngineState::cache_of(Speculation form) {
  return form == Speculation::hoisted_work_succeeds ? programs
         : form == Speculation::none                ? exact_programs
                                                    : frugal_programs;
}

std::shared_ptr<RunnableProgram> EngineState::other_form(const Listing& listing, RunnableProgram& /*usual*/,
                                                         Speculation form, std::span<const Bits> scalars) {
  return cache_of(form).find_or_compile(listing, scalars);
}

void EngineState::run_program(const Listing& listing, CompiledProgram& program, const Arguments& arguments,
                              const gpu::Device* device, FunctionView<Watcher&> execute_plan) {
  if (program.is_first_run()) {
    const auto is_small = [](const Buffer& input) { return std::cmp_less_equal(input.bytes(), most_quick_positions); };
    const QuickCode quick = device != nullptr || options.ranks                 ? QuickCode::never
                            : std::ranges::all_of(arguments.buffers, is_small) ? QuickCode::unless_known_large
                                                                               : QuickCode::if_known_small;
    compile_ahead(program, known_scalars(program.plan, arguments.scalars), device, options.threads, quick);
  }
  RunWatcher watcher(listing, program, options.profile ? &profiler : nullptr);
  try {
    execute_plan(watcher);
  } catch (const Failure& failure) {
    program.raise(listing, failure);
  }
}

void EngineState::run_form(const Listing& listing, RunnableProgram& runnable, Speculation form, Workspace& workspace,
                           std::vector<Column>& results) {
  auto& program = static_cast<CompiledProgram&>(runnable);
  if (options.ranks) {
    run_on_ranks(*this, listing, cache_of(form), program, workspace, results);
    return;
  }
  const bool on_gpu = choose_target(options, program.plan, workspace.arguments) == Target::cuda;
  place_inputs(workspace.arguments, on_gpu);
  run_program(listing, program, workspace.arguments, on_gpu ? &gpu::Device::open(options.device) : nullptr,
              [&](Watcher& watcher) { execute_here(program.plan, workspace, on_gpu, watcher, results); });
}

} // namespace detail

Engine::Engine() : Engine(Options{}) {}
Engine::Engine(const Options& options) : state_(std::make_shared<detail::EngineState>(options)) {}
Engine::Engine(const Engine& other) = default;
Engine& Engine::operator=(const Engine& other) = default;
Engine::~Engine() = default;

const Options& Engine::options() const { return state_->options; }
detail::Table Engine::run_outputs(const detail::Fields& outputs) const { return state_->run(outputs); }
Report Engine::explain_outputs(const detail::Fields& outputs) const {
  const detail::DefaultFloatingMode mode;
  const detail::Listing listing(outputs);
  detail::Arguments arguments = listing.arguments();
  state_->share_hash_seed(arguments.scalars);
  const detail::Constants constants = state_->programs.constants_of_next_run(listing, arguments.scalars);
  return Report(detail::explanation_of(state_, listing, arguments, constants));
}

Stats Engine::stats() const {
  const detail::DefaultFloatingMode mode;
  return {.compilations = state_->programs.compilations + state_->exact_programs.compilations +
                          state_->frugal_programs.compilations,
          .specializations = state_->code.specializations,
          .disk_hits =
              state_->programs.disk_hits + state_->exact_programs.disk_hits + state_->frugal_programs.disk_hits,
          .launches = state_->resources.launches,
          .peak_bytes = state_->resources.pool->peak_bytes(),
          .compile_seconds = state_->code.stopwatch.seconds(),
          .kernel_compilations = state_->code.kernel_compilations};
}

RunProfile Engine::profile() const {
  const detail::DefaultFloatingMode mode;
  if (!state_->options.profile)
    throw Error("profile: this engine keeps none; set the option profile, or ESPALIER_PROFILE=1");
  RunProfile totals = state_->profiler.totals();
  totals.compilation = state_->code.steps.totals();
  return totals;
}

void Engine::reset_profile() const {
  state_->profiler.reset();
  state_->code.steps.reset();
}
void Engine::wait_idle() const { detail::wait_for_jobs(&state_->code); }
CacheUsage Engine::cache_usage() const { return state_->code.disk.usage(); }
void Engine::clear_cache() const { state_->code.disk.clear(); }

} // namespace espalier
