#include "codegen/skeletons.hpp"

#include "inline_math.hpp"

#include <algorithm>

namespace espalier::detail::codegen {
namespace {

using ir::Code;

/// A kernel that only stores gives the same bits at any width. It goes wider for narrow elements, and for loops and
/// polynomials, whose steps wait on each other.
int lanes_for(const ir::Kernel& kernel, const CpuTarget& target) {
  if (kernel.indices.empty()) return 1;
  if (std::ranges::any_of(kernel.members,
                          [](const ir::Member& member) { return member.operation.code != Code::generate; }))
    return target.lanes();
  int widest = 1;
  bool waits = false;
  for (ir::Id id = 0; id < kernel.program.size(); ++id) {
    const ir::Instruction& instruction = kernel.program[id];
    waits |= instruction.code == Code::sequence || (instruction.code == Code::apply && has_inline_form(instruction.op));
    const bool is_position =
        instruction.type == Type::i64 && instruction.code == Code::apply && instruction.op <= Op::multiply;
    if ((instruction.code == Code::apply && !is_position) || instruction.code == Code::load)
      widest = std::max(widest, size_of(instruction.type));
  }
  for (const ir::Member& member : kernel.members)
    widest = std::max(widest, size_of(kernel.program[member.operation.elements[0]].type));
  return target.lanes() * (waits ? 2 : std::max(1, 4 / widest));
}

} // namespace

ir::Ids work_of(const ir::Kernel& kernel, ir::Stage stage) {
  ir::Ids work;
  for (const ir::Member& member : kernel.members) {
    if (member.stage == stage) work = ir::join(std::move(work), body_of(member.operation));
  }
  return work;
}

ir::Ids outer_indices(const ir::Kernel& kernel) {
  return ir::Operation{.outer_axes = kernel.traits.outer_axes, .indices = kernel.indices}.outer_indices();
}
ir::Ids inner_indices(const ir::Kernel& kernel) {
  return ir::Operation{.outer_axes = kernel.traits.outer_axes, .indices = kernel.indices}.inner_indices();
}

bool needs_finish(const ir::Kernel& kernel, Variant variant) {
  const KernelTraits& traits = kernel.traits;
  return traits.folds && (variant.strategy != Strategy::across || (traits.outer_axes >> (traits.rank - 1)) != 0);
}

void emit_kernel(Builder& builder, const ir::Kernel& kernel, Variant variant, const std::string& name) {
  builder.kernel_function(name, [&](const Builder::Parameters& range) {
    const Frame frame(builder, kernel, variant, range.frame);
    const int fewest_lanes = variant.strategy == Strategy::interleaved ? most_interleaved_rows : 1;
    Emitter emitter(frame, std::max(fewest_lanes, lanes_for(kernel, builder.target())));
    if (kernel.sequence) {
      emitter.run_outermost_sequence(*kernel.sequence);
    } else if (variant.strategy == Strategy::along) {
      emit_along(emitter, range);
    } else if (variant.strategy == Strategy::interleaved) {
      emit_interleaved(emitter, range, variant.last_extent);
    } else {
      emit_across(emitter, range, variant);
    }
  });
  if (!needs_finish(kernel, variant)) return;
  builder.kernel_function(name + finish_suffix, [&](const Builder::Parameters& range) {
    const Frame frame(builder, kernel, variant, range.frame);
    Emitter emitter(frame, kernel.traits.outer_axes == 0 ? 1 : builder.target().lanes());
    emit_finish(emitter, range);
  });
}

} // namespace espalier::detail::codegen
