#include "optimize/grids/tile_pipeline.hpp"

#include "ir/polynomial.hpp"
#include "ir/rewrite.hpp"

#include <algorithm>

namespace espalier::detail::ir {
namespace {

/// Gives each array a buffer. Once no later stage reads an array, another may reuse its buffer.
std::map<Id, std::size_t> assign_buffers(const Program& program, const Pipeline& pipeline, std::vector<Type>& types) {
  std::vector<TiledArray> arrays = pipeline.arrays;
  const auto is_state = [&](Id array) { return std::ranges::count(join(pipeline.state, pipeline.next), array) > 0; };
  const auto stage_of = [&](const TiledArray& tiled) {
    if (is_state(tiled.array)) return std::size_t{0};
    return to_bits(std::ranges::find(pipeline.stages, program.source_of(tiled.array)) - pipeline.stages.begin());
  };
  std::ranges::sort(arrays, {}, [&](const TiledArray& tiled) { return std::pair(stage_of(tiled), tiled.array); });
  std::map<Id, std::size_t> buffers;
  std::vector<std::size_t> busy_through;
  for (const TiledArray& tiled : arrays) {
    std::size_t buffer = 0;
    while (buffer < types.size() &&
           (types[buffer] != program[tiled.array].type || busy_through[buffer] >= stage_of(tiled)))
      ++buffer;
    if (buffer == types.size()) types.push_back(program[tiled.array].type);
    busy_through.resize(types.size());
    busy_through[buffer] = is_state(tiled.array) ? pipeline.stages.size() : tiled.last_reader;
    buffers.emplace(tiled.array, buffer);
  }
  return buffers;
}

int bytes_only_read(const Program& program, const Pipeline& pipeline, const std::map<Id, std::size_t>& buffers) {
  int bytes = 0;
  Ids members;
  for (const Id stage : pipeline.stages) {
    for (const Id member : program[stage].as<ClusterLaunch>().members)
      members = join(std::move(members), program[member].as<Operation>().elements);
  }
  visit(program, members, [&](Id id) {
    if (program[id].rank > 0 && !buffers.contains(id)) bytes += size_of(program[id].type);
    return program.varies(id);
  });
  return bytes;
}

class PipelineMaker {
public:
  PipelineMaker(Builder builder, const Pipeline& pipeline)
      : builder_(builder), program_(builder.program()), pipeline_(pipeline),
        indices_(program_[program_[pipeline.stages.back()].as<ClusterLaunch>().members[0]].as<Operation>().indices) {
    std::vector<Type> types;
    buffers_ = assign_buffers(program_, pipeline, types);
    words_ = {.rank = indices_.size(), .buffers = types.size()};
    const Bits numbers = program_.new_region();
    for (std::size_t word = 0; word < words_.begin(0); ++word)
      variables_.push_back(builder_.add(Type::i64, Variable{.number = numbers + word}));
    for (std::size_t buffer = 0; buffer < types.size(); ++buffer)
      variables_[words_.address(buffer)] =
          builder_.add(types[buffer], Variable{.number = numbers + words_.address(buffer), .is_array = true});
  }

  [[nodiscard]] const Ids& variables() const { return variables_; }

  void add_stage(std::size_t stage, const Cluster& original, Cluster& whole) {
    const Id instruction = pipeline_.stages[stage];
    const Ids members = program_[instruction].as<ClusterLaunch>().members;
    whole.origins = join(std::move(whole.origins), original.origins);
    for (std::size_t k = 0; k < original.members.size(); ++k) {
      Operation operation = program_[members[k]].as<Operation>();
      ClusterMember member{.outputs = original.members[k].outputs, .tile_stage = stage};
      const bool is_map = operation.code() == Code::generate;
      if (is_map && member.outputs[0] == not_stored) continue;
      operation = in_tile(operation.indices).body_of(operation);
      operation.indices = indices_;

      for (const auto& [array, buffer] : buffers_) {
        const auto result = program_[array].match<Result>();
        if (result && result->source == instruction && std::cmp_equal(result->number, member.outputs[0]))
          member.buffer = buffer;
      }
      if (member.buffer) {
        member.outputs = {not_stored};
        operation.output_position = place_of(*member.buffer, indices_, 0);
      }
      member.operation = program_.intern(encode(operation));
      whole.members.push_back(std::move(member));
    }
    for (const Id member : members) {
      const Operation operation = program_[member].as<Operation>();
      whole.grid->halo.include(
          pipeline_.needs[stage].beyond(halo_of_all(program_, operation.elements, operation.indices)));
    }
  }

private:
  Id place_of(std::size_t buffer, const Ids& at, std::uint64_t cyclic_axes) {
    Id position = builder_.integer(0);
    for (std::size_t axis = 0; axis < at.size(); ++axis) {
      Id index = builder_.minus(at[axis], variables_[words_.origin(buffer, axis)]);
      if (((cyclic_axes >> axis) & 1U) != 0)
        index = builder_.apply(Op::wrap, {index, program_.extent_of(indices_[axis])});
      position = builder_.plus(
          position, axis + 1 == at.size() ? index : builder_.times(index, variables_[words_.stride(buffer, axis)]));
    }
    return normalize(builder_, position);
  }

  /// Moves a stage's work to the kernel's indices and to the step of the tile, and its reads to the buffers.
  Rewriter in_tile(const Ids& own) {
    const auto before = [this, own](Id id) {
      if (const auto index = std::ranges::find(own, id); index != own.end())
        return Verdict::replace(indices_[to_bits(index - own.begin())]);
      if (const auto counter = std::ranges::find(pipeline_.counters, id); counter != pipeline_.counters.end()) {
        const Id step = builder_.cast(variables_[TileWords::step], program_[id].type);
        return Verdict::replace(builder_.plus(
            id, builder_.times(step, pipeline_.increments[to_bits(counter - pipeline_.counters.begin())])));
      }
      const bool moves =
          program_[id].rank == no_rank && (program_.varies(id) || program_.uses_any(id, pipeline_.counters));
      return moves ? Verdict{} : Verdict::replace(id);
    };
    const auto after = [this, own](Id old, Instruction instruction) {
      const auto read = instruction.match<Read>();
      const auto tiled = read ? buffers_.find(read->array) : buffers_.end();
      if (tiled == buffers_.end()) return builder_.add(std::move(instruction));
      const Id position = place_of(tiled->second, read->indices, halo_of(program_, old, own).value().cyclic_axes);
      return builder_.add(
          instruction.type,
          Load{.array = variables_[words_.address(tiled->second)], .guard = read->guard, .position = position});
    };
    return {program_, before, after};
  }

  Builder builder_;
  Program& program_;
  const Pipeline& pipeline_;
  Ids indices_;
  std::map<Id, std::size_t> buffers_;
  TileWords words_;
  Ids variables_; ///< There is one for each of the `TileWords`.
};

} // namespace

TileTraits tile_traits(const Program& program, const Pipeline& pipeline) {
  TileTraits traits;
  const std::map<Id, std::size_t> buffers = assign_buffers(program, pipeline, traits.buffers);
  traits.growth = pipeline.growth.margins;
  traits.growth.resize(pipeline.needs[0].margins.size());
  traits.cyclic_axes = pipeline.growth.cyclic_axes;
  for (const Halo& need : pipeline.needs) {
    traits.stages.push_back(need.margins);
    traits.cyclic_axes |= need.cyclic_axes;
  }
  for (std::size_t k = 0; k < pipeline.state.size(); ++k) {
    const auto stage =
        to_bits(std::ranges::find(pipeline.stages, program.source_of(pipeline.next[k])) - pipeline.stages.begin());
    const bool is_read = std::ranges::find(pipeline.arrays, pipeline.next[k], &TiledArray::array)->last_reader > stage;
    traits.state.push_back({.old_buffer = buffers.at(pipeline.state[k]),
                            .new_buffer = buffers.at(pipeline.next[k]),
                            .is_reread = is_read || pipeline.needs[stage].widest() > 0});
    if (const Id copied = pipeline.copied[k];
        copied != Program::no && std::ranges::count(pipeline.copied, copied) == 1) {
      traits.state.back().copying_stage = stage;
      traits.state.back().copied_buffer = buffers.at(copied);
    }
  }
  traits.other_bytes = bytes_only_read(program, pipeline, buffers);
  return traits;
}

Id add_pipeline(Builder builder, Clusters& clusters, const Pipeline& pipeline, const TileTraits& traits,
                std::optional<Id> steps) {
  Program& program = builder.program();
  const auto cluster_of = [&](Id stage) -> const Cluster& {
    return clusters.clusters[program[stage].as<ClusterLaunch>().cluster];
  };
  Cluster whole{.place = {},
                .indices = {},
                .outputs = steps ? static_cast<int>(pipeline.state.size()) : cluster_of(pipeline.stages.back()).outputs,
                .grid = GridForm{.form = form::TiledPipeline{.tiles = traits}}};
  PipelineMaker maker(builder, pipeline);
  for (std::size_t stage = 0; stage < pipeline.stages.size(); ++stage)
    maker.add_stage(stage, cluster_of(pipeline.stages[stage]), whole);
  ClusterLaunch launch{.cluster = clusters.clusters.size(), .variables = maker.variables()};
  for (const ClusterMember& member : whole.members) launch.members.push_back(member.operation);
  if (steps) launch.arguments = join({*steps}, pipeline.state);
  clusters.clusters.push_back(std::move(whole));
  return program.intern(encode(launch));
}

} // namespace espalier::detail::ir
