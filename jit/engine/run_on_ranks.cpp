#include "engine/run_on_ranks.hpp"

#include "cache/platform.hpp"
#include "ranks/backend.hpp"
#include "strides.hpp"

#include <espalier/error.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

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

/// Hashes the bytes of all elements. It skips the bytes between them, which may differ or may never have been written.
Bits hash_of_elements(const Column& array, int threads) {
  constexpr std::int64_t block_bytes = 1 << 16;
  constexpr std::int64_t blocks_per_thread = 16;
  if (array.size() == 0) return 0;
  ByteRuns runs = byte_runs_of(array);
  // A line is the runs along the first axis. Threads share the blocks of one, and pack a block's runs before hashing.
  const std::int64_t stride = runs.counts.empty() ? 0 : runs.strides[0];
  const std::int64_t line_bytes = runs.length * (runs.counts.empty() ? 1 : std::exchange(runs.counts[0], 1));
  const std::int64_t blocks = (line_bytes + block_bytes - 1) / block_bytes;
  threads = static_cast<int>(std::clamp<std::int64_t>(blocks / blocks_per_thread, 1, usable_threads(threads)));
  std::vector<std::string> packed(to_bits(threads));
  std::vector<Bits> hashes(to_bits(blocks) + 1);
  const auto hash_block = [&](const char* line, std::int64_t block, std::string& bytes) {
    const std::int64_t begin = block * block_bytes;
    const std::int64_t size = std::min(block_bytes, line_bytes - begin);
    const char* run = line + (begin / runs.length * stride);
    std::int64_t skipped = begin % runs.length;
    if (skipped + size <= runs.length) return digest_of(std::string_view(run + skipped, to_bits(size)))[0];
    bytes.resize(to_bits(size));
    for (std::int64_t done = 0, number = 0; done < size; skipped = 0) {
      const std::int64_t piece = std::min(runs.length - skipped, size - done);
      std::memcpy(bytes.data() + done, run + (number++ * stride) + skipped, to_bits(piece));
      done += piece;
    }
    return digest_of(bytes)[0];
  };
  runs.for_each_start([&](std::int64_t start) {
    const char* line = reinterpret_cast<const char*>(array.buffer.data()) + start;
    for_each_task(threads, blocks, [&](int thread, std::int64_t block) {
      hashes[to_bits(block)] = hash_block(line, block, packed[to_bits(thread)]);
    });
    hashes.back() = digest_of(hashes)[0];
  });
  return hashes.back();
}

Bits hash_of_whole_inputs(const EngineState& engine, const Listing& listing, const Arguments& arguments,
                          std::span<const Column> views) {
  std::vector<Bits> words;
  const auto add = [&](Column array) {
    if (array.buffer.on_device()) array.buffer = engine.copy_to_host(array.buffer);
    if (array.buffer.memory() != Memory::ranks) words.push_back(hash_of_elements(array, engine.options.threads));
  };
  std::ranges::for_each(views, add);
  for (const Entry& entry : listing.entries()) {
    const Node& node = *entry.node;
    // A strided view is a `generate` that holds the view as its data, over an input with gaps.
    if (node.kind == Kind::generate && node.data) add(*node.data);
    if (node.kind != Kind::input || node.data->has_gaps) continue;
    const std::span shape = std::span(arguments.scalars).subspan(entry.scalar_slot, node.data->shape.size());
    add({.type = node.data->type,
         .buffer = arguments.buffers[entry.buffer_slot],
         .shape = {shape.begin(), shape.end()},
         .step = node.data->step});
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
                           const Arguments& arguments, std::span<const Column> views) {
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
      {hash_of_whole_inputs(engine, listing, arguments, views),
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
  if (traits.is<form::Wavefront>()) return "a sweep in order";
  if (traits.is<form::Nearest>()) return "a search for nearest smaller values";
  if (traits.is<form::TiledPipeline>()) return "tiles whose halo wraps around all rows";
  if (sorts_each_row(traits)) return "a sort of each row";
  return traits.is<form::KernelLoop>() ? "a sequential loop" : "this";
}

} // namespace

void raise_refusal(const ranks::Refusal& refusal, const UserGraph& graph, const ir::Origins& kernel,
                   const KernelTraits& traits, const Sharing& sharing) {
  std::set<std::size_t> calls = graph.calls_of({refusal.origin.value_or(ir::no_origin)});
  if (calls.empty()) calls = graph.calls_of(kernel);
  std::vector<std::string> names;
  for (const std::size_t call : calls) names.push_back(graph.calls()[call].text());
  const std::string cause = refusal.is_whole                   ? fmt::format("{}; each", cause_of_whole(traits))
                            : traits.is<form::RemoteScatter>() ? "these updates; one"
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
    const Agreement agreement = require_same_run(engine, listing, program, arguments, workspace.views);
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
