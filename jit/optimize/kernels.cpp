#include "optimize/kernels.hpp"

#include "ir/polynomial.hpp"
#include "ir/rewrite.hpp"
#include "ir/rows.hpp"

#include <algorithm>

namespace espalier::detail::ir {
namespace {

class KernelMaker {
public:
  KernelMaker(Program& program, const Clusters& clusters) : program_(program), builder_(program), clusters_(clusters) {}

  std::vector<KernelUse> run() {
    Rewriter rewriter(
        program_, [this](Id id) { return before(id); },
        [this](Id, Instruction instruction) { return after(std::move(instruction)); });
    program_.checks = rewriter(program_.checks);
    rewrite_roots(program_, std::move(rewriter));
    return std::move(kernels_);
  }

private:
  Verdict before(Id id) {
    if (const auto found = clusters_.forwarded.find(id); found != clusters_.forwarded.end())
      return Verdict::redirect(found->second);
    const Instruction& instruction = program_[id];
    const bool is_result = instruction.code == Code::get;
    const auto home = clusters_.homes.find(is_result ? instruction.operands[0] : id);
    if (home == clusters_.homes.end()) return {};
    const int output = clusters_.clusters[home->second.cluster]
                           .members[home->second.member]
                           .outputs[is_result ? instruction.number : 0];
    return Verdict::redirect(
        program_.intern({.code = Code::get,
                         .type = instruction.type,
                         .rank = instruction.rank,
                         .number = to_bits(output),
                         .operands = join({instruction_for(home->second.cluster)}, program_.shape(id))}));
  }

  Id instruction_for(std::size_t cluster) {
    Instruction instruction{.code = Code::cluster, .number = cluster};
    for (const ClusterMember& member : clusters_.clusters[cluster].members)
      instruction.operands.push_back(member.operation);
    return program_.intern(std::move(instruction));
  }

  Id after(Instruction instruction) {
    const Ids& operands = instruction.operands;
    switch (instruction.code) {
    case Code::read:
      return load(operands[0], operands[1],
                  position({operands.begin() + 2, operands.end()}, program_.shape(operands[0])));
    case Code::length: return builder_.at_least(builder_.minus(operands[1], operands[0]), 0);
    case Code::place: return builder_.plus(operands[0], operands[1]);
    case Code::segment:
      if (const Id segment = program_.intern(instruction); program_.varies(segment)) return segment;
      return search(instruction);
    case Code::sort:
    case Code::nearest:
    case Code::classify: return record(describe_routine(program_, operation_of(instruction)));
    case Code::cluster: return kernel_for(clusters_.clusters[instruction.number], operands);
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

  Id kernel_for(const Cluster& cluster, const Ids& operations) {
    LoweredCluster lowered{.indices = {}, .outer_axes = cluster.outer_axes, .members = {}};
    for (std::size_t k = 0; k < operations.size(); ++k) {
      Operation operation = operation_of(program_[operations[k]]);
      const Ids stored_at = operation.code == Code::fold ? operation.outer_indices() : operation.indices;
      if (operation.code != Code::scatter) operation.target = {position(stored_at, program_.extents(stored_at))};
      if (!cluster.members[k].final) lowered.indices = operation.indices;
      lowered.members.push_back({.operation = std::move(operation),
                                 .stage = cluster.members[k].final ? Stage::final : Stage::early,
                                 .outputs = cluster.members[k].outputs});
    }
    choose_iteration(builder_, lowered, cluster.from_right);
    return record(extract_kernel(builder_, lowered, cluster.outputs));
  }

  Id record(KernelUse use) {
    const KernelArguments& arguments = use.arguments;
    const Ids operands =
        join(join(join({arguments.guard}, arguments.extents), join(arguments.scalars, arguments.inputs)),
             join(arguments.sources, arguments.counts));
    kernels_.push_back(std::move(use));
    return program_.intern({.code = Code::kernel, .number = kernels_.size() - 1, .operands = operands});
  }

  Program& program_;
  Builder builder_;
  const Clusters& clusters_;
  std::vector<KernelUse> kernels_;
};

} // namespace

std::vector<KernelUse> make_kernels(Program& program, const Clusters& clusters) {
  return KernelMaker(program, clusters).run();
}

} // namespace espalier::detail::ir
