#include "optimize/plan/kernels.hpp"

#include "ir/overlap.hpp"
#include "ir/polynomial.hpp"
#include "ir/rewrite.hpp"
#include "ir/rows.hpp"

#include <algorithm>
#include <set>

namespace espalier::detail::ir {
namespace {

class KernelMaker {
public:
  KernelMaker(Program& program, const Clusters& clusters, const KernelAnnotator& annotate)
      : program_(program), builder_(program), clusters_(clusters), annotate_(annotate) {}

  std::vector<KernelUse> run() {
    Rewriter rewriter(program_, nullptr, [this](Id old, Instruction instruction) {
      const std::size_t known = kernels_.size();
      const Id rewritten = instruction.code == Code::cluster
                               ? kernel_for(program_[old].as<ClusterLaunch>(), instruction.as<ClusterLaunch>())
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
    if (is_cluster) {
      const Origins& own = clusters_.clusters[whole.as<ClusterLaunch>().cluster].origins;
      origins.insert(own.begin(), own.end());
    }
    visit(program_, {kernel}, [&](Id id) {
      const Code code = program_[id].code;
      if (code == Code::index || code == Code::variable) return false;
      if (program_.varies(id) || (id == kernel && !is_cluster)) origins.insert(program_.origin_of(id));
      return id == kernel || program_.varies(id) || (is_operation(code) && program_[id].as<Operation>().is_member);
    });
    origins.erase(no_origin);
    return {origins.begin(), origins.end()};
  }

  Id after(Instruction instruction) {
    if (const auto call = instruction.match<LibraryCall>()) return record(describe_library_call(program_, *call));
    if (const auto read = instruction.match<Read>()) return load_for(*read);
    if (const auto row = instruction.match<RowLength>())
      return builder_.at_least(builder_.minus(row->end, row->start), 0);
    if (const auto place = instruction.match<FlatPosition>()) return builder_.plus(place->start, place->within);
    if (instruction.is<RowOf>()) {
      const Id row = program_.intern(instruction);
      return program_.varies(row) ? row : search(instruction.as<RowOf>());
    }
    if (instruction.is<Scatter>()) {
      auto operation = instruction.as<Operation>();
      Scatter& scatter = operation.as<Scatter>();
      scatter.is_injective = updates_each_once(program_, operation);
      scatter.target = {position(scatter.target, program_.shape(scatter.destination[0]))};
      return program_.intern(encode(operation));
    }
    if (instruction.code == Code::kernel_loop) {
      const Id loop = program_.intern(std::move(instruction));
      return program_.varies(loop) ? loop : record(extract_kernel(builder_, program_[loop].as<Loop>()));
    }
    if (instruction.is<PerElement>()) {
      const Id each = program_.intern(std::move(instruction));
      return program_.varies(each) ? each : record(extract_kernel(builder_, program_[each].as<PerElement>()));
    }
    // A kernel leaves even a scalar result in memory.
    if (const auto result = instruction.match<Result>();
        result && !result->is_array && program_[result->source].is<Launch>())
      return load(builder_.array_result(result->source, result->number, instruction.type, {}), Program::yes,
                  builder_.integer(0));
    return builder_.add(std::move(instruction));
  }

  /// The Plan cannot run a binary search, so this makes a kernel for it.
  Id search(const RowOf& row) {
    const auto offset = [&](Id each) { return load(row.offsets, Program::yes, each); };
    return after(encode(Result{.source = after(encode(search_for_row(builder_, row, offset)))}, Type::i64));
  }

  Id position(const Ids& indices, const Ids& extents) {
    return normalize(builder_, builder_.position(indices, extents));
  }

  Id load(Id array, Id guard, Id at) {
    return builder_.add(program_[array].type, Load{.array = array, .guard = guard, .position = at});
  }

  Id load_for(const Read& read) {
    const Id loaded = load(read.array, read.guard, position(read.indices, program_.shape(read.array)));
    if (annotate_) indices_of_loads_.emplace(loaded, read.indices);
    return loaded;
  }

  Id kernel_for(const ClusterLaunch& original, const ClusterLaunch& launch) {
    const Cluster& cluster = clusters_.clusters[original.cluster];
    LoweredCluster lowered{.indices = {}, .outer_axes = cluster.outer_axes, .members = {}};
    Halo halo = cluster.grid ? cluster.grid->halo : Halo{};
    for (std::size_t k = 0; const ClusterMember& member : cluster.members) {
      const Operation reading = program_[original.members[k]].as<Operation>();
      if (!member.final && !cluster.grid) halo.include(halo_of_all(program_, body_of(reading), reading.indices));
      Operation operation = program_[launch.members[k++]].as<Operation>();
      const Ids stored_at = operation.code() == Code::fold ? operation.outer_indices() : operation.indices;
      if (operation.code() != Code::scatter && !member.buffer)
        operation.output_position = position(stored_at, program_.extents(stored_at));
      if (!member.final) lowered.indices = operation.indices;
      lowered.members.push_back({.operation = std::move(operation),
                                 .phase = member.final ? Phase::final : Phase::early,
                                 .outputs = member.outputs,
                                 .tile_stage = member.tile_stage,
                                 .buffer = member.buffer});
    }
    lowered.arguments = launch.arguments;
    lowered.variables = launch.variables;
    if (cluster.grid) lowered.grid = &*cluster.grid;
    const LoweredCluster as_written = annotate_ ? lowered : LoweredCluster{};
    if (!cluster.grid) choose_iteration(builder_, lowered, cluster.from_right);
    for (std::size_t stage = 0; stage <= lowered.members.back().tile_stage; ++stage)
      lowered.interiors.push_back(find_interior(builder_, lowered, stage));
    KernelUse use = extract_kernel(builder_, lowered, cluster.outputs);
    use.halo = std::move(halo);
    if (!annotate_ && original.members.size() == 1)
      allow_reads_in_place(use, program_[original.members[0]].as<Operation>());
    return record(std::move(use), &as_written, &cluster);
  }

  /// Marks each destination that the scatter reads too, but only where that cannot see its own updates.
  void allow_reads_in_place(KernelUse& use, const Operation& scatter) const {
    auto* fused = std::get_if<form::Fused>(&use.kernel->traits.form);
    if (fused == nullptr) return;
    for (std::size_t field = 0; const Id destination : arrays_of(scatter)) {
      bool is_read = false;
      bool is_safe = true;
      visit(program_, body_of(scatter), [&](Id id) {
        if (!stays_in_kernel(program_, id)) return false;
        if (std::ranges::count(program_[id].operands, destination) == 0) return true;
        is_read = true;
        is_safe = is_safe && program_[id].is<Read>() && is_unharmed(program_, scatter, program_[id].as<Read>());
        return is_safe;
      });
      fused->reads_destination |= use.outputs[field++].is_also_input = is_read && is_safe;
    }
  }

  Id record(KernelUse use, const LoweredCluster* as_written = nullptr, const Cluster* cluster = nullptr) {
    if (annotate_)
      annotate_(builder_, use, {.indices_of_loads = indices_of_loads_, .cluster = cluster, .lowered = as_written});
    use.arguments.kernel = kernels_.size();
    return program_.intern(encode(kernels_.emplace_back(std::move(use)).arguments));
  }

  Program& program_;
  Builder builder_;
  const Clusters& clusters_;
  const KernelAnnotator& annotate_;
  std::unordered_map<Id, Ids> indices_of_loads_;
  std::vector<KernelUse> kernels_;
};

} // namespace

std::vector<KernelUse> make_kernels(Program& program, const Clusters& clusters, const KernelAnnotator& annotate) {
  return KernelMaker(program, clusters, annotate).run();
}

} // namespace espalier::detail::ir
