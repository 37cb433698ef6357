#include "cpu/backend.hpp"
#include "cpu/vectors.hpp"
#include "engine/choose_target.hpp"
#include "engine/compile_ahead.hpp"
#include "engine/engine_state.hpp"
#include "engine/run_on_ranks.hpp"
#include "floating_mode.hpp"
#include "gpu/backend.hpp"
#include "gpu/transfer.hpp"
#include "interpreter/interpreter.hpp"
#include "library_kernels.hpp"
#include "report/explanation.hpp"
#include "report/run_watcher.hpp"
#include "speculation_failed.hpp"

#include <espalier/error.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace espalier {
namespace detail {
namespace {

constexpr int deepest_tile = 1024;

/// Holds a second reference to each input of a run.
class KeptInputs {
public:
  explicit KeptInputs(Workspace& workspace) : kept_(workspace.kept_inputs) { kept_ = workspace.arguments.buffers; }
  KeptInputs(const KeptInputs&) = delete;
  KeptInputs& operator=(const KeptInputs&) = delete;
  ~KeptInputs() { kept_.clear(); }

private:
  std::vector<Buffer>& kept_;
};

std::vector<Column> split_complex(std::vector<Column> columns) {
  for (std::size_t k = 0; k < columns.size(); ++k) {
    if (columns[k].step == 1) continue;
    Column imaginary = columns[k];
    imaginary.buffer = imaginary.buffer.from(static_cast<std::size_t>(size_of(imaginary.type)));
    columns.insert(columns.begin() + static_cast<std::ptrdiff_t>(++k), std::move(imaginary));
  }
  return columns;
}

} // namespace

void add_array_outputs(Fields& outputs, const Fields& fields, const char* layout) {
  const Fields array = fields[0].is_nested() ? derived::result_parts(fields) : fields;
  std::size_t field = array.size() - fields.size();
  outputs.append(array.slice(0, field));
  bool is_pair = false;
  for (const char letter : std::string_view(layout)) {
    if (letter >= 'a') {
      outputs.add(is_pair ? graph::interleave(array[field], array[field + 1]) : array[field]);
      field += is_pair ? 2 : 1;
    }
    is_pair = letter == '*';
  }
}

EngineState::EngineState(const Options& chosen)
    : options(chosen), code(chosen_instruction_set()), disk(options),
      programs(options, code, disk, Speculation::hoisted_work_succeeds),
      exact_programs(options, code, disk, Speculation::none),
      frugal_programs(options, code, disk, Speculation::vast_work_is_unneeded) {
  const DefaultFloatingMode mode;
  if (options.threads < 0 || options.threads > most_threads) {
    throw Error(fmt::format("Options: threads is {}, but must be from 1 to {}, or 0 for OpenMP's choice",
                            options.threads, most_threads));
  }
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
  resources.progress = options.progress;
  resources.threads = options.threads;
  resources.vector_bytes = usable_vector_bytes(chosen_instruction_set());
}

EngineState::~EngineState() {
  cancel_jobs(&code);
  resources.pool->close();
}

void EngineState::share_hash_seed(std::span<Bits> scalars) const {
  if (options.ranks) std::ranges::replace(scalars, hash_seed(), options.ranks->seed());
}

std::shared_ptr<CompiledProgram> EngineState::prepare(const Listing& listing, std::span<Bits> scalars) {
  const DefaultFloatingMode mode;
  share_hash_seed(scalars);
  return options.target == Target::interpreter ? nullptr : programs.find_or_compile(listing, scalars);
}

Buffer EngineState::copy_to_host(const Buffer& on_device) const {
  if (on_device.borrowed()) gpu::require_known(gpu::Device::open(), on_device);
  Buffer copy = resources.pool->allocate(static_cast<std::int64_t>(on_device.bytes()), 1);
  gpu::transfer(gpu::Device::open(), copy, on_device, on_device.bytes(), resources.threads);
  return copy;
}

void EngineState::run_program(const Listing& listing, CompiledProgram& program, const Arguments& arguments,
                              const gpu::Device* device, FunctionView<Watcher&> execute_plan) {
  if (program.is_first_run())
    compile_ahead(program, known_scalars(program.plan, arguments.scalars), device, options.threads);
  RunWatcher watcher(listing, program, options.profile ? &profiler : nullptr);
  try {
    execute_plan(watcher);
    program.save_new_code();
  } catch (const Failure& failure) {
    program.save_new_code();
    const FailureSite& site = program.sites.at(failure.words[0]);
    raise_failure(listing, site.entry, site.reason, std::span(failure.words).subspan(1, site.details), site.split,
                  site.has_row ? std::optional(failure.words.at(1 + site.details)) : std::nullopt);
  }
}

void EngineState::run(const Listing& listing, CompiledProgram* program, Workspace& workspace,
                      std::vector<Column>& results) {
  const DefaultFloatingMode mode;
  if (program == nullptr || !program->speculates()) {
    run_once(listing, programs, program, workspace, results);
    return;
  }
  // A run releases its inputs, and may overwrite an input that nothing else holds. A second run needs them intact.
  const KeptInputs kept(workspace);
  try {
    try {
      run_once(listing, programs, program, workspace, results);
    } catch (const SpeculationFailed&) {
      run_again(listing, exact_programs, workspace, results);
    }
  } catch (const MemoryError& error) {
    try {
      run_again(listing, frugal_programs, workspace, results);
    } catch (const SpeculationFailed&) {
      throw MemoryError(error.what());
    }
  }
}

void EngineState::run_again(const Listing& listing, ProgramCache& cache, Workspace& workspace,
                            std::vector<Column>& results) {
  workspace.arguments.buffers = workspace.kept_inputs;
  const auto program = before_run([&] { return cache.find_or_compile(listing, workspace.arguments.scalars); });
  run_once(listing, cache, program.get(), workspace, results);
}

void EngineState::run_once(const Listing& listing, ProgramCache& cache, CompiledProgram* program, Workspace& workspace,
                           std::vector<Column>& results) {
  Arguments& arguments = workspace.arguments;
  if (options.ranks) {
    run_on_ranks(*this, listing, cache, *program, workspace, results);
    return;
  }
  const bool on_gpu = program != nullptr && choose_target(options.target, program->plan, arguments) == Target::cuda;
  for (Buffer& input : arguments.buffers) {
    if (!input.on_device() || !input.borrowed()) continue;
    if (on_gpu) {
      gpu::require_known(gpu::Device::open(), input);
    } else {
      input = copy_to_host(input);
    }
  }
  if (program == nullptr) {
    results = split_complex(interpret(listing, arguments, *resources.pool, resources.progress));
    return;
  }
  run_program(listing, *program, arguments, on_gpu ? &gpu::Device::open() : nullptr, [&](Watcher& watcher) {
    const auto run_on = [&](Backend&& backend) {
      execute(program->plan, workspace, backend, resources, watcher, results);
    };
    on_gpu ? run_on(gpu::GpuBackend(gpu::Device::open(), resources)) : run_on(CpuBackend(resources));
  });
}

void EngineState::rethrow_on_all_ranks() const {
  const std::exception_ptr failure = std::current_exception();
  if (options.ranks) options.ranks->together([&] { std::rethrow_exception(failure); });
  std::rethrow_exception(failure);
}

Table EngineState::run(const Fields& outputs, bool may_borrow) {
  const DefaultFloatingMode mode;
  const Listing listing(outputs);
  if (std::ranges::any_of(listing.entries(), [](const Entry& entry) { return entry.node->is_parameter; }))
    refuse_escaped_parameter();
  Workspace workspace;
  workspace.arguments = listing.arguments();
  workspace.arguments.may_borrow = may_borrow;
  std::vector<Column> results;
  run(listing, before_run([&] { return prepare(listing, workspace.arguments.scalars); }).get(), workspace, results);
  return Table(std::move(results));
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
  return state_->profiler.totals();
}

void Engine::reset_profile() const { state_->profiler.reset(); }
void Engine::wait_idle() const { detail::wait_for_jobs(&state_->code); }
CacheUsage Engine::cache_usage() const { return state_->disk.usage(); }
void Engine::clear_cache() const { state_->disk.clear(); }

} // namespace espalier
