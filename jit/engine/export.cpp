// Exports a function: each trace that it has, in each form that a run may need, with each kernel in each schedule that
// a launch may choose. So no call needs a compiler, and each gives the bits that the engine would.
#include "cache/archive.hpp"
#include "calls/exported_format.hpp"
#include "codegen/cpu/object_writer.hpp"
#include "codegen/nvptx/compiler.hpp"
#include "cpu/geometry.hpp"
#include "engine/export_header.hpp"
#include "engine/purpose.hpp"
#include "engine/traced_function.hpp"
#include "files/file.hpp"
#include "floating_mode.hpp"
#include "gpu/geometry.hpp"
#include "gpu/library_kernels.hpp"
#include "gpu/load_kernel.hpp"
#include "report/describe_kernel.hpp"

#include <espalier/error.hpp>

#include <fmt/format.h>

#include <filesystem>
#include <set>

namespace espalier::detail {
namespace {

using CallShapes = std::vector<std::vector<std::int64_t>>;

std::vector<std::size_t> instruction_sets_of(const ExportOptions& options, Site site) {
  if (options.gpu != 0 && options.gpu < gpu::oldest_capability)
    throw Error(describe(site, fmt::format("gpu is {}, but must be 0, or a compute capability from {} up, such as 90",
                                           options.gpu, gpu::oldest_capability)));
  if (options.gpu != 0 && !options.instruction_sets.empty())
    throw Error(
        describe(site, "a function for a GPU has no instruction_sets; export one for the CPU under another name"));
  std::set<std::size_t> sets;
  for (const std::string& name : options.instruction_sets) {
    const auto* found = std::ranges::find(known_instruction_sets, name);
    if (found == known_instruction_sets.end())
      throw Error(describe(site, fmt::format("the instruction set \"{}\" is not one of {}", name,
                                             fmt::join(known_instruction_sets, ", "))));
    sets.insert(to_bits(found - known_instruction_sets.begin()));
  }
  for (std::size_t set = 0; set < known_instruction_sets.size() && options.gpu == 0 && options.instruction_sets.empty();
       ++set) {
    if (std::string_view(known_instruction_sets.at(set)) != "x86-64-v2") sets.insert(set);
  }
  return {sets.begin(), sets.end()};
}

ParameterRanks ranks_of_call(const FunctionState& function, const CallShapes& shapes, Site site) {
  if (shapes.size() != function.parameters.size())
    throw Error(describe(site, fmt::format("a call in shapes has {} shapes, but the function has {} parameters",
                                           shapes.size(), function.parameters.size())));
  ParameterRanks ranks;
  for (const Parameter& parameter : function.parameters) {
    const std::vector<std::int64_t>& shape = shapes[ranks.size()];
    const int given = static_cast<int>(shape.size());
    const bool is_flat = parameter.rank != no_rank && parameter.nesting == 1;
    const bool fits = is_flat ? is_one_of(parameter.rank, given, dynamic_rank)
                              : given == 0 && parameter.rank != dynamic_rank && parameter.nesting != 0;
    if (!fits || std::ranges::any_of(shape, [](std::int64_t extent) { return extent < any_extent; }))
      throw Error(describe(site, fmt::format("shapes has [{}], which does not fit parameter {}", fmt::join(shape, ", "),
                                             ranks.size() + 1)));
    ranks.emplace_back(is_flat ? given : parameter.rank, parameter.nesting);
  }
  return ranks;
}

/// The slots that have the same value in every call.
Constants fixed_slots(const Trace& trace) {
  Constants values(trace.arguments.scalars.begin(), trace.arguments.scalars.end());
  for (const Entry* entry : trace.bindings) {
    if (entry != nullptr)
      std::fill_n(values.begin() + entry->scalar_slot,
                  entry->node->kind == Kind::input ? entry->node->data->shape.size() : 1, std::nullopt);
  }
  std::ranges::replace(values, std::optional(hash_seed()), std::nullopt);
  return values;
}

/// The same in every call with these shapes. The trace must not be adapted.
Constants slots_for(const FunctionState& function, const Trace& trace, const CallShapes& shapes) {
  Constants values = fixed_slots(trace);
  auto binding = trace.bindings.begin();
  for (std::size_t k = 0; k < shapes.size(); ++k) {
    const auto [rank, nesting] = trace.ranks[k];
    for (std::size_t fields = Table::empty(function.parameters[k].layout, std::max(rank, 0), nesting).parts().size();
         fields > 0; --fields) {
      const Entry* entry = *binding++;
      for (std::size_t axis = 0; entry != nullptr && axis < shapes[k].size(); ++axis) {
        if (shapes[k][axis] != any_extent) values[entry->scalar_slot + axis] = to_bits(shapes[k][axis]);
      }
    }
  }
  return values;
}

std::vector<AnySchedule> schedules_of(const KernelTraits& traits, const step::Launch& launch, const Constants& scalars,
                                      bool on_gpu) {
  const auto as_any = [](const auto& list) { return std::vector<AnySchedule>(list.begin(), list.end()); };
  if (is_library_kernel(traits)) return on_gpu ? as_any(gpu::possible_steps(traits)) : std::vector<AnySchedule>{};
  if (on_gpu) return as_any(gpu::possible_schedules(traits, launch.outputs));
  std::vector<std::optional<std::int64_t>> extents;
  std::vector<std::int64_t> known;
  for (const Slot slot : launch.extents) {
    extents.push_back(scalars[slot] ? std::optional(from_bits<std::int64_t>(*scalars[slot])) : std::nullopt);
    if (extents.back().value_or(-1) >= 0) known.push_back(*extents.back());
  }
  try {
    if (known.size() == extents.size()) return {cpu::schedule_of(traits, known, /*is_partial=*/false)};
  } catch (const ShapeError&) {
    return {}; // The run raises it, if it comes that far.
  }
  return as_any(cpu::possible_schedules(traits, extents));
}

class Exporter {
public:
  Exporter(const EngineState& engine, ExportedFunction head)
      : engine_(engine), options_(engine.options), function_(std::move(head)) {
    options_.target = function_.gpu != 0 ? Target::cuda : Target::cpu;
    options_.progress = nullptr;
  }

  /// `calls` has the known slots of all calls, and then those of each kind of call that gets specialized code.
  void add_trace(const Trace& trace, const std::vector<Constants>& calls) {
    ExportedTrace stored{.ranks = trace.ranks,
                         .adaptation = trace.adaptation,
                         .graph = stored_graph(trace.listing, [&](const Buffer& array) { return place_array(array); }),
                         .bindings = {},
                         .forms = {}};
    for (const Entry* entry : trace.bindings)
      stored.bindings.push_back(entry != nullptr ? std::optional(to_bits(entry - trace.listing.entries().data()))
                                                 : std::nullopt);
    Constants literals(calls[0].size());
    for (const Slot slot : trace.listing.literal_slots()) literals[slot] = calls[0][slot];
    for (const Speculation form :
         {Speculation::hoisted_work_succeeds, Speculation::none, Speculation::vast_work_is_unneeded}) {
      stored.forms.push_back(program_of(lower(trace.listing, literals, purpose_of(options_, form)), calls));
      if (std::ranges::count(stored.forms[0].sites, Reason::speculation, &FailureSite::reason) == 0) break;
    }
    function_.traces.push_back(std::move(stored));
  }

  std::string object_file() {
    function_.imports = writer_.link_imports();
    return writer_.object_file({.symbol = exported_symbol(function_.name),
                                .version = runtime_version(),
                                .description = bytes_of(function_),
                                .arrays = arrays_});
  }

private:
  // An array keeps its place in a cache line, since the layout of a view depends on its alignment.
  std::uint64_t place_array(const Buffer& array) {
    const auto [place, is_new] = array_places_.try_emplace({array.address(), array.bytes()});
    if (!is_new || array.bytes() == 0) return place->second;
    constexpr std::size_t line = 64;
    place->second = arrays_.size() + ((array.address() - arrays_.size()) % line);
    arrays_.resize(place->second);
    const Buffer on_host = array.on_device() ? engine_.copy_to_host(array) : array;
    arrays_.append(reinterpret_cast<const char*>(on_host.data()), on_host.bytes());
    return place->second;
  }

  ExportedProgram program_of(Lowered lowered, const std::vector<Constants>& calls) {
    std::vector<std::set<std::size_t>> versions(lowered.kernels.size());
    for (const Constants& arguments : calls) {
      const Constants scalars = known_scalars(lowered.plan, arguments);
      for (const Step& any : lowered.plan.steps) {
        const auto* launch = std::get_if<step::Launch>(&any);
        if (launch == nullptr || scalars[launch->guard] == Bits{0}) continue;
        const ir::Kernel& kernel = *lowered.kernels[launch->kernel].kernel;
        Pins pins;
        for (std::size_t k = 0; k < launch->scalars.size() && !is_library_kernel(kernel.traits); ++k) {
          // The launch of a wavefront may raise its last skew.
          if (kernel.traits.is<form::Wavefront>() && k == SweepWords::skew(launch->extents.size() - 2)) continue;
          if (const std::optional<Bits>& value = scalars[launch->scalars[k]])
            pins.push_back({.scalar = k, .value = *value});
        }
        const KernelSource source(bytes_of(kernel));
        for (const AnySchedule& schedule : schedules_of(kernel.traits, *launch, scalars, function_.gpu != 0))
          versions[launch->kernel].insert(version_of(source, {.schedule = schedule, .pins = pins}));
      }
    }
    ExportedProgram program{.plan = std::move(lowered.plan), .sites = std::move(lowered.sites), .versions = {}};
    for (const std::set<std::size_t>& own : versions) program.versions.emplace_back(own.begin(), own.end());
    return program;
  }

  std::size_t version_of(const KernelSource& source, const Recipe& recipe) {
    const auto [found, is_new] =
        known_versions_.try_emplace({source.digest, digest_of(bytes_of(recipe))}, function_.versions.size());
    if (!is_new) return found->second;
    ir::Kernel kernel = kernel_from(source.bytes);
    ir::specialize(kernel, recipe.pins);
    ExportedVersion version{.schedule = recipe.schedule, .pins = recipe.pins, .positions = {}};
    for (const std::size_t set : function_.instruction_sets) {
      version.positions.push_back(writer_.add(kernel, std::get<cpu::Schedule>(recipe.schedule),
                                              kernel_name(kernel, source.digest), known_instruction_sets.at(set)));
    }
    if (function_.gpu != 0) {
      const codegen::nvptx::NamedKernel named{
          .kernel = &kernel, .schedule = std::get<gpu::Schedule>(recipe.schedule), .name = gpu::entry_name};
      version.positions.push_back(function_.images.size());
      function_.images.push_back(codegen::nvptx::compile({&named, 1}, function_.gpu));
    }
    function_.versions.push_back(std::move(version));
    return found->second;
  }

  const EngineState& engine_;
  Options options_;
  ExportedFunction function_;
  codegen::ObjectWriter writer_;
  std::string arrays_;
  std::map<std::pair<std::uintptr_t, std::size_t>, std::uint64_t> array_places_;
  std::map<std::pair<Digest, Digest>, std::size_t> known_versions_;
};

void write_exported_files(const Path& folder, const std::string& name, const std::string& header,
                          const std::string& object) {
  std::error_code ignored; // Opening the files reports it.
  std::filesystem::create_directories(folder.text, ignored);
  const auto path = [&](const char* suffix) {
    return Path(std::filesystem::path(folder.text) / (name + suffix), folder.location);
  };
  OutputFile header_file(path(".hpp"), "export_function");
  OutputFile object_file(path(".o"), "export_function");
  header_file.write(header.data(), header.size());
  object_file.write(object.data(), object.size());
  header_file.commit();
  object_file.commit();
}

} // namespace

void export_function(const Function& function, const ExportedTypes& types, const std::string& name, const Path& folder,
                     const ExportOptions& options) {
  const Site site{.operation = "export_function", .location = folder.location};
  auto& traced = static_cast<TracedFunction&>(function.state());
  if (traced.runner->options.ranks)
    throw DistributionError(
        describe(site, "an exported function runs in one process, so compile it on an engine without ranks"));
  const std::string header = exported_header(name, types, options.includes, site);
  ExportedFunction head;
  head.name = name;
  head.signature = types.signature;
  head.instruction_sets = instruction_sets_of(options, site);
  head.gpu = options.gpu;
  std::vector<const Trace*> specialized;
  for (const CallShapes& shapes : options.shapes)
    specialized.push_back(&traced.trace_for(ranks_of_call(traced, shapes, site)));
  if (traced.newest_trace() == nullptr)
    throw Error(describe(site, "the ranks of the parameters are not known yet; call the function once for each "
                               "combination of ranks, or give shapes"));

  const DefaultFloatingMode mode;
  const ForkGuard guard;
  Exporter exporter(*traced.engine(), std::move(head));
  for (const Trace* trace = traced.newest_trace(); trace != nullptr; trace = trace->older) {
    if (!trace->adaptation.transposed_results.empty()) continue;
    std::vector<Constants> calls{fixed_slots(*trace)};
    for (std::size_t k = 0; k < specialized.size(); ++k) {
      if (specialized[k] == trace) calls.push_back(slots_for(traced, *trace, options.shapes[k]));
    }
    exporter.add_trace(*trace, calls);
  }
  write_exported_files(folder, name, header, exporter.object_file());
}

} // namespace espalier::detail
