#include "optimize/plan/kernels.hpp"

#include "ir/polynomial.hpp"
#include "ir/rewrite.hpp"
#include "ir/rows.hpp"

#include <algorithm>
#include <set>

namespace espalier::detail::ir {
namespace {

class KernelMaker {
public:
  KernelMaker(Program& program, const Clusters& clusters, const std::optional<Sharing>& sharing)
      : program_(program), builder_(program), clusters_(clusters), sharing_(sharing) {}

  std::vector<KernelUse> run() {
    Rewriter rewriter(program_, nullptr, [this](Id old, Instruction instruction) {
      const std::size_t known = kernels_.size();
      const Id rewritten = instruction.code == Code::cluster ? kernel_for(program_[old], instruction.operands)
                                                             : after(std::move(instruction));
      if (kernels_.size() > known) kernels_.back().origins = origins_in(old);
      return rewritten;
    });
    program_.checks = rewriter(program_.checks);
    rewrite_roots(program_, std::move(rewriter));
    return std::move(kernels_);
  }

private:
  [[nodiscard]] Origins origins_in(Id kernel) const {
    const Instruction& whole = program_[kernel];
    const bool is_cluster = whole.code == Code::cluster;
    std::set<Origin> origins;
    if (is_cluster)
      origins.insert(clusters_.clusters[whole.number].origins.begin(), clusters_.clusters[whole.number].origins.end());
    visit(program_, {kernel}, [&](Id id) {
      const Code code = program_[id].code;
      if (code == Code::index || code == Code::variable) return false;
      if (program_.varies(id) || (id == kernel && !is_cluster)) origins.insert(program_.origin_of(id));
      return id == kernel || program_[id].marks.member || program_.varies(id);
    });
    origins.erase(no_origin);
    return {origins.begin(), origins.end()};
  }

  Id after(Instruction instruction) {
    const Ids& operands = instruction.operands;
    if (is_routine(instruction.code)) return record(describe_routine(program_, operation_of(instruction)));
    switch (instruction.code) {
    case Code::read: return load_for_read(operands);
    case Code::length: return builder_.at_least(builder_.minus(operands[1], operands[0]), 0);
    case Code::place: return builder_.plus(operands[0], operands[1]);
    case Code::segment:
      if (const Id segment = program_.intern(instruction); program_.varies(segment)) return segment;
      return search(instruction);
    case Code::scatter: {
      Operation scatter = operation_of(instruction);
      scatter.target = {position(scatter.target, program_.shape(scatter.destination[0]))};
      return program_.intern(encode(scatter));
    }
    case Code::sequence: {
      const Id sequence = program_.intern(std::move(instruction));
      return program_.varies(sequence) ? sequence : record(extract_kernel(builder_, loop_of(program_[sequence])));
    }
    case Code::get:
      if (instruction.rank != no_rank || program_[operands[0]].code != Code::kernel) break;
      return load(builder_.array_result(operands[0], instruction.number, instruction.type, {}), Program::yes,
                  builder_.integer(0));
    default: break;
    }
    return builder_.add(std::move(instruction));
  }

  /// The Plan cannot search, so this takes a kernel.
  Id search(const Instruction& segment) {
    const auto offset = [&](Id row) { return load(segment.operands[0], Program::yes, row); };
    return after(
        {.code = Code::get, .type = Type::i64, .operands = {after(encode(search_for_row(builder_, segment, offset)))}});
  }

  Id position(const Ids& indices, const Ids& extents) {
    return normalize(builder_, builder_.position(indices, extents));
  }

  Id load(Id array, Id guard, Id at) {
    return builder_.add({.code = Code::load, .type = program_[array].type, .operands = {array, guard, at}});
  }

  Id load_for_read(const Ids& operands) {
    Ids indices(operands.begin() + 2, operands.end());
    const Id loaded = load(operands[0], operands[1], position(indices, program_.shape(operands[0])));
    if (sharing_) indices_of_loads_.emplace(loaded, std::move(indices));
    return loaded;
  }

  Id kernel_for(const Instruction& original, const Ids& operands) {
    const Cluster& cluster = clusters_.clusters[original.number];
    LoweredCluster lowered{.indices = {}, .outer_axes = cluster.outer_axes, .members = {}};
    Halo halo = cluster.grid ? cluster.grid->halo : Halo{};
    for (std::size_t k = 0; const ClusterMember& member : cluster.members) {
      const Operation reading = operation_of(program_[original.operands[k]]);
      if (!member.final && !cluster.grid) halo.include(halo_of_all(program_, body_of(reading), reading.indices));
      Operation operation = operation_of(program_[operands[k++]]);
      const Ids stored_at = operation.code == Code::fold ? operation.outer_indices() : operation.indices;
      if (operation.code != Code::scatter && !member.buffer)
        operation.target = {position(stored_at, program_.extents(stored_at))};
      if (!member.final) lowered.indices = operation.indices;
      lowered.members.push_back({.operation = std::move(operation),
                                 .stage = member.final ? Stage::final : Stage::early,
                                 .outputs = member.outputs,
                                 .tile_stage = member.tile_stage,
                                 .buffer = member.buffer});
    }
    lowered.arguments.assign(operands.begin() + std::ssize(cluster.members), operands.end());
    if (cluster.grid) lowered.grid = &*cluster.grid;
    const LoweredCluster as_written = sharing_ ? lowered : LoweredCluster{};
    if (!cluster.grid) choose_iteration(builder_, lowered, cluster.from_right);
    for (std::size_t stage = 0; stage <= lowered.members.back().tile_stage; ++stage)
      lowered.interiors.push_back(find_interior(builder_, lowered, stage));
    KernelUse use = extract_kernel(builder_, lowered, cluster.outputs);
    use.halo = std::move(halo);
    return record(std::move(use), &as_written, &cluster);
  }

  Id record(KernelUse use, const LoweredCluster* as_written = nullptr, const Cluster* cluster = nullptr) {
    if (sharing_) {
      describe_split(builder_, use,
                     {.sharing = *sharing_,
                      .indices_of_loads = indices_of_loads_,
                      .cluster = as_written,
                      .roles = cluster != nullptr ? cluster->roles : Roles{},
                      .from_right = cluster != nullptr && cluster->from_right});
    }
    const KernelArguments& arguments = use.arguments;
    const Ids operands =
        join(join(join({arguments.guard}, arguments.extents), join(arguments.scalars, arguments.inputs)),
             join(join(arguments.sources, arguments.counts), arguments.measures));
    kernels_.push_back(std::move(use));
    return program_.intern({.code = Code::kernel, .number = kernels_.size() - 1, .operands = operands});
  }

  Program& program_;
  Builder builder_;
  const Clusters& clusters_;
  std::optional<Sharing> sharing_;
  std::unordered_map<Id, Ids> indices_of_loads_;
  std::vector<KernelUse> kernels_;
};

} // namespace

std::vector<KernelUse> make_kernels(Program& program, const Clusters& clusters, const std::optional<Sharing>& sharing) {
  return KernelMaker(program, clusters, sharing).run();
}

} // namespace espalier::detail::ir
