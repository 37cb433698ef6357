// The traits of a kernel that only a GPU needs.
#include "gpu/interface.hpp"
#include "ir/polynomial.hpp"
#include "ir/rewrite.hpp"
#include "optimize/kernels.hpp"

#include <algorithm>

namespace espalier::detail::ir {
namespace {

constexpr std::size_t most_transposed_loads = 4;

/// Whether a load's position moves by an element, or by a complex one, as `index` does.
bool is_contiguous_in(const Program& program, Id load, Id index) {
  const Polynomial position = expand(program, program[load].operands[2]);
  const auto term = position.find({index});
  return term != position.end() && term->second + 2 <= 4;
}

void find_transposed_loads(Kernel& kernel) {
  const Program& program = kernel.program;
  KernelTraits& traits = kernel.traits;
  if (traits.rank < 2 || traits.folds || traits.scans) return;
  const auto is_index = [&](Id variable) { return std::ranges::count(kernel.indices, variable) > 0; };
  for (Id id = 0; id < program.size() && kernel.transposed_loads.size() < most_transposed_loads; ++id) {
    if (program[id].code != Code::load || program.may_raise(id) || program.needs_work(id) ||
        !std::ranges::all_of(program.free_variables(id), is_index) ||
        !program.uses_any(program[id].operands[2], {&kernel.indices.back(), 1}) ||
        is_contiguous_in(program, id, kernel.indices.back()))
      continue;
    for (int axis = 0; axis + 1 < traits.rank; ++axis) {
      if ((traits.transposed_axis >= 0 && traits.transposed_axis != axis) ||
          !is_contiguous_in(program, id, kernel.indices[to_bits(axis)]))
        continue;
      traits.transposed_axis = axis;
      kernel.transposed_loads.push_back(id);
      break;
    }
  }
}

void describe_member(const Program& program, const Member& member, KernelTraits& traits) {
  const Operation& operation = member.operation;
  const auto may_raise = [&](const Ids& ids) {
    return std::ranges::any_of(ids, [&](Id id) { return program.may_raise(id); });
  };
  if (operation.code == Code::fold)
    traits.fails_after_pass |= may_raise(operation.combined) || may_raise(operation.init);
  if (operation.code == Code::scatter && !operation.combined.empty()) {
    const std::optional<Op> op = simple_operator(program, operation, 0);
    traits.retries |= !op || !gpu::has_atomic(*op, program[operation.elements[0]].type);
  }
  if (member.stage == Stage::final) traits.fails_after_pass |= may_raise(operation.elements);
  if (operation.code == Code::fold || operation.code == Code::scatter || member.stage == Stage::final) return;
  for (const Id field : operation.elements) {
    const int size = size_of(program[field].type);
    if (operation.code != Code::generate) traits.column_bytes += size + (operation.code == Code::filter ? 1 : 0);
    if (operation.code != Code::generate || member.outputs[0] != not_stored)
      traits.widest_element = std::max(traits.widest_element, size);
  }
}

} // namespace

void describe_for_gpu(Kernel& kernel) {
  const Program& program = kernel.program;
  KernelTraits& traits = kernel.traits;
  for (Id id = 0; id < program.size(); ++id) {
    const Instruction& instruction = program[id];
    traits.math |= instruction.code == Code::apply && is_math(instruction.op);
    traits.loops |= instruction.code == Code::sequence;
    if (instruction.code == Code::raise) {
      int& words = instruction.marks.prints ? traits.line_words : traits.failure_words;
      words = std::max(words, static_cast<int>(instruction.operands.size()) - 2);
    }
    if (instruction.code == Code::load && !kernel.indices.empty() &&
        is_contiguous_in(program, id, kernel.indices.back()))
      traits.widest_element = std::max(traits.widest_element, size_of(instruction.type));
  }
  for (const Member& member : kernel.members) describe_member(program, member, traits);
  for (const Id kept : kernel.kept_for_late) traits.column_bytes += size_of(program[kept].type);
  find_transposed_loads(kernel);
}

} // namespace espalier::detail::ir
