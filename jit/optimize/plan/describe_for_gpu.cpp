// The traits of a kernel that serve only to run it on a GPU, or to decide whether to.
#include "gpu/interface.hpp"
#include "ir/access_map.hpp"
#include "ir/rewrite.hpp"
#include "optimize/plan/kernels.hpp"

#include <algorithm>

namespace espalier::detail::ir {
namespace {

void describe_member(const Program& program, const Member& member, form::Fused& fused) {
  const Operation& operation = member.operation;
  const auto may_raise = [&](const Ids& ids) {
    return std::ranges::any_of(ids, [&](Id id) { return program.may_raise(id); });
  };
  if (operation.code() == Code::fold) fused.folds.fails_after_pass |= may_raise(totals_of(operation));
  if (operation.code() == Code::scatter && !operation.combiner().combined.empty()) {
    const std::optional<Op> op = simple_operator(program, operation, 0);
    fused.retries |= !op || !gpu::has_atomic(*op, program[operation.elements[0]].type);
  }
  if (member.phase == Phase::final) fused.folds.fails_after_pass |= may_raise(operation.elements);
  if (operation.code() == Code::fold || operation.code() == Code::scatter || member.phase == Phase::final) return;
  for (const Id field : operation.elements) {
    const int size = size_of(program[field].type);
    if (operation.code() != Code::generate) fused.scans.scratch_bytes += size;
    if (operation.code() != Code::generate || member.outputs[0] != not_stored)
      fused.widest_element = std::max(fused.widest_element, size);
  }
}

} // namespace

void describe_for_gpu(const Kernel& kernel, form::Fused& fused) {
  const Program& program = kernel.program;
  for (Id id = 0; id < program.size(); ++id) {
    const Instruction& instruction = program[id];
    if (instruction.code == Code::load && !kernel.indices.empty() &&
        affine_index(program, instruction.as<Load>().position, {kernel.indices.back()}).is_contiguous_along(0))
      fused.widest_element = std::max(fused.widest_element, size_of(instruction.type));
  }
  for (const Member& member : kernel.members) describe_member(program, member, fused);
  for (const Id kept : kernel.kept_for_late) fused.scans.scratch_bytes += size_of(program[kept].type);
}

} // namespace espalier::detail::ir
