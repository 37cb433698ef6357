#include "choose_target.hpp"
#include "cpu_backend.hpp"
#include "engine_state.hpp"
#include "gpu/backend.hpp"
#include "interpreter/interpreter.hpp"
#include "threads.hpp"

#include <espalier/error.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>

namespace espalier {
namespace detail {
namespace {

constexpr int most_threads = 4096;
constexpr int deepest_tile = 1024;
constexpr std::size_t many_kernels = 8;

std::vector<Column> split_complex(std::vector<Column> columns) {
  for (std::size_t k = 0; k < columns.size(); ++k) {
    if (columns[k].step == 1) continue;
    Column imaginary = columns[k];
    imaginary.buffer = imaginary.buffer.from(static_cast<std::size_t>(size_of(imaginary.type)));
    columns.insert(columns.begin() + static_cast<std::ptrdiff_t>(++k), std::move(imaginary));
  }
  return columns;
}

std::optional<std::string_view> setting(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr && *value != '\0' ? std::optional<std::string_view>(value) : std::nullopt;
}

template <class T>
void read_choice(const char* name, std::initializer_list<std::pair<std::string_view, T>> choices, T& chosen) {
  const std::optional<std::string_view> text = setting(name);
  if (!text) return;
  std::vector<std::string_view> words;
  for (const auto& [word, value] : choices) {
    if (word == *text) {
      chosen = value;
      return;
    }
    words.push_back(word);
  }
  throw FormatError(fmt::format("{} is \"{}\", but must be one of: {}", name, *text, fmt::join(words, ", ")));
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

EngineState::EngineState(const Options& chosen) : options(chosen), programs(kernels, Purpose(chosen)) {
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
  resources.progress = options.progress;
  resources.threads = options.threads;
  resources.specialize = options.specialize;
}

EngineState::~EngineState() { resources.pool->close(); }

std::shared_ptr<const CompiledProgram> EngineState::prepare(const Listing& listing, std::span<const Bits> scalars) {
  return options.target == Target::interpreter ? nullptr : programs.find_or_compile(listing, scalars);
}

void EngineState::compile_ahead(const CompiledProgram& program) const {
  const std::vector<PlanKernel>& all = program.plan.kernels;
  for_each_task(all.size() < many_kernels ? 1 : usable_threads(options.threads), std::ssize(all),
                [&](int, std::int64_t k) {
                  const PlanKernel& kernel = all[static_cast<std::size_t>(k)];
                  if (kernel.traits.outer_axes == 0 && !is_routine(kernel.traits)) kernel.code->functions({});
                });
}

std::vector<Column> EngineState::run(const Listing& listing, const CompiledProgram* program, Arguments arguments) {
  const bool on_gpu = program != nullptr && choose_target(options.target, program->plan, arguments) == Target::cuda;
  for (Buffer& input : arguments.buffers) {
    if (!input.on_device() || !input.borrowed()) continue;
    gpu::require_known(gpu::Device::open(), input);
    if (on_gpu) continue;
    const Buffer given = std::exchange(input, resources.pool->allocate(static_cast<std::int64_t>(input.bytes()), 1));
    gpu::transfer(gpu::Device::open(), input, given, given.bytes());
  }
  if (program == nullptr) return split_complex(interpret(listing, arguments, *resources.pool, resources.progress));
  if (!on_gpu && program->plan.kernels.size() >= many_kernels && !std::atomic_ref(program->has_run).exchange(true))
    compile_ahead(*program);
  const auto run_on = [&](Backend&& backend) {
    return execute(program->plan, std::move(arguments), backend, resources);
  };
  try {
    return split_complex(on_gpu ? run_on(gpu::GpuBackend(gpu::Device::open(), resources))
                                : run_on(CpuBackend(resources)));
  } catch (const Failure& failure) {
    const FailureSite& site = program->sites.at(failure.words[0]);
    raise_failure(listing.node(site.entry), site.reason, std::span(failure.words).subspan(1, site.details), site.split);
  }
}

Table EngineState::run(const Fields& outputs, bool may_borrow) {
  const Listing listing(outputs);
  if (std::ranges::any_of(listing.entries(), [](const Entry& entry) { return entry.node->is_parameter; }))
    refuse_escaped_parameter();
  Arguments arguments = listing.arguments();
  arguments.may_borrow = may_borrow;
  const std::shared_ptr<const CompiledProgram> program = prepare(listing, arguments.scalars);
  return Table(run(listing, program.get(), std::move(arguments)));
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
  return detail::make_report(state_, detail::Listing(outputs));
}

Stats Engine::stats() const {
  return {.compilations = state_->programs.compilations(),
          .specializations = state_->kernels.specializations(),
          .disk_hits = 0,
          .launches = state_->resources.launches,
          .peak_bytes = state_->resources.pool->peak_bytes(),
          .compile_seconds = state_->kernels.stopwatch().seconds()};
}

Options options_from_environment() {
  Options options;
  detail::read_choice<Target>("ESPALIER_TARGET",
                              {{"cpu", Target::cpu},
                               {"cuda", Target::cuda},
                               {"automatic", Target::automatic},
                               {"interpreter", Target::interpreter}},
                              options.target);
  detail::read_choice<bool>("ESPALIER_FUSE",
                            {{"1", true}, {"0", false}, {"true", true}, {"false", false}, {"on", true}, {"off", false}},
                            options.fuse);
  options.cache_dir = detail::setting("ESPALIER_CACHE_DIR").value_or("");
  if (const std::optional<std::string_view> text = detail::setting("ESPALIER_THREADS")) {
    const char* end = std::to_address(text->end());
    const auto [stop, error] = std::from_chars(std::to_address(text->begin()), end, options.threads);
    if (error != std::errc{} || stop != end || options.threads < 0 || options.threads > detail::most_threads) {
      throw FormatError(
          fmt::format("ESPALIER_THREADS is \"{}\", but must be a number from 0 to {}", *text, detail::most_threads));
    }
  }
  return options;
}

// It is never destroyed, so that it still works in the destructors of other static objects.
Engine& default_engine() {
  static auto* const engine = new Engine(options_from_environment());
  return *engine;
}

} // namespace espalier
