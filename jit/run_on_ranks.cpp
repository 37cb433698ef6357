#include "run_on_ranks.hpp"

#include "cache/platform.hpp"
#include "ranks/backend.hpp"

#include <espalier/error.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace espalier::detail {
namespace {

Bits hash_of_layouts(const Arguments& arguments) {
  std::vector<Bits> words;
  for (const Buffer& input : arguments.buffers) {
    const ranks::Layout layout = ranks::layout_of(input);
    words.push_back(to_bits(layout.has_value()));
    if (layout) words.insert(words.end(), layout->places().begin(), layout->places().end());
  }
  return digest_of(words)[0];
}

/// Of an array that is not small, only the start counts. What lies between the fields of structs never does.
Bits hash_of_whole_inputs(const Listing& listing, const Arguments& arguments, std::int64_t small_size) {
  std::vector<Bits> words;
  for (const Entry& entry : listing.entries()) {
    if (entry.node->kind != Kind::input) continue;
    const Buffer& input = arguments.buffers[entry.buffer_slot];
    const Column& model = *entry.node->data;
    if (input.memory() == Memory::ranks || model.has_gaps) continue;
    const std::int64_t count =
        std::min(static_cast<std::int64_t>(input.bytes()) / size_of(model.type), small_size * model.step);
    if (model.step == 1)
      words.push_back(digest_of(
          std::string_view(reinterpret_cast<const char*>(input.data()), to_bits(count * size_of(model.type))))[0]);
    for (std::int64_t k = 0; model.step > 1 && k < count; k += model.step)
      words.push_back(load_bits(model.type, input.data(), k));
  }
  return digest_of(words)[0];
}

Bits hash_of_constants(const Constants& constants) {
  std::vector<Bits> words;
  for (const std::optional<Bits>& constant : constants) words.push_back(to_bits(constant.has_value()));
  return digest_of(words)[0];
}

struct Agreement {
  bool plans_differ = false, may_be_canceled = false;
};

Agreement require_same_run(EngineState& engine, const Listing& listing, const CompiledProgram& program,
                           const Arguments& arguments) {
  ranks::Group& group = *engine.options.ranks;
  const std::string platform =
      fmt::format("{} {} {}", build_id(), engine.code.compiler().lanes(), options_for_plans(engine.options));
  const std::array<ranks::Claim, 7> claims{{
      {hash_of_constants(program.constants), ""},
      {to_bits(engine.options.progress != nullptr), ""},
      {digest_of(platform)[0],
       "differ in their options, their builds of Espalier or the width of their processors' vectors"},
      {digest_of(listing.structure())[0], "run different programs"},
      {digest_of(arguments.scalars)[0],
       "run a program with different numbers or shapes; to give each rank its own data, write es::mpi::from_parts"},
      {hash_of_layouts(arguments), "pass different tensors"},
      {hash_of_whole_inputs(listing, arguments, group.sharing().small_size),
       "have different elements in an array that is not split; to give each rank its own, write es::mpi::from_parts"},
  }};
  Agreement agreement;
  for (const auto& claimed : group.require_alike("run", claims)) {
    agreement.plans_differ |= claimed[0] != claims[0].hash;
    agreement.may_be_canceled |= claimed[1] != 0;
  }
  return agreement;
}

const char* cause_of_whole(const KernelTraits& traits) {
  if (traits.form == Form::sweep) return "a sweep in order";
  if (traits.form == Form::nearest) return "a search for smaller neighbors";
  if (traits.form == Form::stages) return "tiles whose halo wraps around all rows";
  if (traits.keys.per_row) return "a sort of each row";
  return traits.form == Form::sequence ? "a sequential loop" : "this";
}

} // namespace

void raise_refusal(const ranks::Refusal& refusal, const UserGraph& graph, const ir::Origins& kernel,
                   const KernelTraits& traits, const Sharing& sharing) {
  std::set<std::size_t> calls = graph.calls_of({refusal.origin.value_or(ir::no_origin)});
  if (calls.empty()) calls = graph.calls_of(kernel);
  std::vector<std::string> names;
  for (const std::size_t call : calls) names.push_back(graph.calls()[call].text());
  const std::string cause = refusal.is_whole             ? fmt::format("{}; each", cause_of_whole(traits))
                            : traits.form == Form::route ? "these updates; one"
                                                         : "these reads; one";
  throw DistributionError(fmt::format(
      "{}: ranks cannot share {} would need {} elements of one array, and small_size allows {}",
      names.empty() ? "run" : fmt::to_string(fmt::join(names, ", ")), cause, refusal.elements, sharing.small_size));
}

void run_on_ranks(EngineState& engine, const Listing& listing, ProgramCache& cache, CompiledProgram& program,
                  Workspace& workspace, std::vector<Column>& results) {
  ranks::Group& group = *engine.options.ranks;
  Arguments& arguments = workspace.arguments;
  group.together([&] {
    for (Buffer& input : arguments.buffers) {
      ranks::require_group(input, group);
      if (input.on_device()) input = engine.copy_to_host(input);
    }
    const Agreement agreement = require_same_run(engine, listing, program, arguments);
    // Which literals are compiled in depends on what a rank has tried to run before.
    const std::shared_ptr<CompiledProgram> plain =
        agreement.plans_differ ? cache.without_constants(listing, arguments.scalars) : nullptr;
    CompiledProgram& chosen = plain ? *plain : program;
    try {
      engine.run_program(listing, chosen, arguments, nullptr, [&](Watcher& watcher) {
        ranks::execute_on_ranks(chosen.plan, workspace, group, engine.resources, watcher, results,
                                agreement.may_be_canceled);
      });
    } catch (const ranks::Refusal& refusal) {
      raise_refusal(refusal, UserGraph(listing), chosen.origins[refusal.kernel],
                    chosen.plan.kernels[refusal.kernel].traits, group.sharing());
    }
  });
}

} // namespace espalier::detail
