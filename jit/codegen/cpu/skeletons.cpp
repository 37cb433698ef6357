#include "codegen/cpu/skeletons.hpp"

#include "inline_math.hpp"
#include "ir/rewrite.hpp"
#include "overloaded.hpp"

#include <algorithm>

namespace espalier::detail::codegen {
namespace {

using ir::Code;

/// A kernel that only stores gives the same bits at any width. So it uses more lanes for narrow elements, and also for
/// loops and polynomials, where a second vector hides the latency of dependent steps.
int lanes_for(const ir::Kernel& kernel, const Processor& target) {
  if (kernel.indices.empty() || kernel.loop || kernel.traits.is<form::Wavefront>()) return 1;
  if (!only_stores(kernel)) return target.lanes();
  int widest = 1;
  bool waits = false;
  ir::Ids looked_up;
  for (ir::Id id = 0; id < kernel.program.size() && target.avx2; ++id) {
    if (byte_table_index(kernel.program, kernel.program[id]))
      looked_up.push_back(kernel.program[id].as<ir::Load>().position);
  }
  ir::Ids work;
  for (const ir::Member& member : kernel.members) {
    const ir::Interior& interior = kernel.interiors[member.tile_stage];
    for (const ir::Id element : member.operation.elements)
      work.push_back(interior ? interior.forms.at(element) : element);
  }
  ir::visit(kernel.program, work, [&](ir::Id id) {
    const ir::Instruction& instruction = kernel.program[id];
    waits |= is_sequential(instruction.code) || (instruction.code == Code::apply && has_inline_form(*instruction.op()));
    const bool is_position =
        instruction.type == Type::i64 && instruction.code == Code::apply &&
        (is_one_of(instruction.op(), Op::add, Op::subtract, Op::multiply) || std::ranges::count(looked_up, id) > 0);
    if ((instruction.code == Code::apply && !is_position) || instruction.code == Code::load)
      widest = std::max(widest, size_of(instruction.type));
    return instruction.code != Code::index;
  });
  for (const ir::Member& member : kernel.members)
    widest = std::max(widest, size_of(kernel.program[member.operation.elements[0]].type));
  return target.lanes() * (waits ? 2 : std::max(1, 4 / widest));
}

/// Scalar code compiles several times faster than vector code. It gives the same bits unless floating numbers are
/// combined.
bool may_be_scalar(const ir::Kernel& kernel, const cpu::Skeleton& skeleton) {
  const auto is_exact = [&](const ir::Member& member) {
    return std::holds_alternative<ir::Generate>(member.operation.kind) ||
           std::ranges::none_of(member.operation.elements,
                                [&](ir::Id id) { return is_floating(kernel.program[id].type); });
  };
  return (std::holds_alternative<cpu::Along>(skeleton) || std::holds_alternative<cpu::Across>(skeleton)) &&
         std::ranges::all_of(kernel.members, is_exact);
}

/// Hands a failure to the runtime, and returns from the kernel.
class LeaveOnFailure final : public Failures {
public:
  LeaveOnFailure(Builder& builder, Lanes worker) : builder_(builder), worker_(worker) {}

  void record(const std::vector<Lanes>& words, Lanes /*lane*/) override {
    const Pointer memory = builder_.scratch(Type::i64, static_cast<int>(words.size()));
    for (int k = 0; const Lanes word : words) builder_.store(memory, builder_.integer(k++), word);
    builder_.call("espalier_raise",
                  {worker_, builder_.address(memory, builder_.integer(0)), builder_.integer(std::ssize(words))});
    builder_.leave();
  }
  Lanes may_go_on() override { return builder_.boolean(true); }

private:
  Builder& builder_;
  Lanes worker_;
};

void count_step(Builder& builder, Pointer words, Lanes worker) {
  const Lanes steps = builder.plus(builder.load(words, builder.integer(frame::steps_taken)), 1);
  builder.store(words, builder.integer(frame::steps_taken), steps);
  builder.rarely(builder.less(builder.integer(most_quick_steps), steps), [&] {
    builder.call("espalier_give_up", {worker});
    builder.leave();
  });
}

/// A lane span is compiled for the extents that it spans, so the scalars that hold those become constants.
void pin_spanned_extents(Builder& builder, const ir::Kernel& kernel, const cpu::ColumnFolds& span,
                         std::vector<Lanes>& words) {
  for (std::size_t k = 0; k < span.extents.size() && span.extents.at(k) != 0; ++k) {
    const ir::Id index = kernel.indices[kernel.indices.size() - 1 - k];
    const ir::Instruction& extent = kernel.program[kernel.program.extent_of(index)];
    if (extent.code == Code::parameter)
      words[frame::first_argument + extent.as<ir::Parameter>().slot] = builder.integer(span.extents.at(k));
  }
}

void emit_kernel_loop(Emitter& emitter, const TaskBox& task) {
  const ir::Id loop = emitter.frame().kernel().loop.value();
  emitter.builder().for_range(task.rows.begin, task.rows.end, 1, [&](Lanes row) { emitter.run_outermost(loop, row); });
}

void emit_skeleton(Emitter& emitter, const TaskBox& task, const cpu::Skeleton& skeleton) {
  std::visit(Overloaded{[&](cpu::Along) { emit_along(emitter, task); },
                        [&](const cpu::Across& across) { emit_across(emitter, task, across); },
                        [&](const cpu::ColumnFolds& span) { emit_column_folds(emitter, task, span); },
                        [&](cpu::Transpose) { emit_transpose(emitter, task); },
                        [&](const cpu::Contraction& tiles) { emit_contraction(emitter, task, tiles); },
                        [&](cpu::SegmentedFold) { emit_segmented(emitter); },
                        [&](cpu::KernelLoop) { emit_kernel_loop(emitter, task); },
                        [&](cpu::TiledPipeline) { emit_tiled_pipeline(emitter, task.rows.begin); },
                        [&](cpu::Wavefront) { emit_wavefront(emitter, task); }},
             skeleton);
}

} // namespace

void emit_kernel(Builder& builder, const ir::Kernel& kernel, const cpu::Schedule& schedule, const std::string& name,
                 Tier tier) {
  const auto* span = std::get_if<cpu::ColumnFolds>(&schedule.skeleton);
  const auto define = [&](const std::string& symbol, int lanes, const auto& emit) {
    builder.kernel_function(symbol, [&](Pointer memory, const TaskBox& task) {
      std::vector<Lanes> words;
      for (int k = 0; k < Frame::word_count(kernel); ++k) words.push_back(builder.load(memory, builder.integer(k)));
      if (span != nullptr) pin_spanned_extents(builder, kernel, *span, words);
      if (tier == Tier::quick && kernel.traits.loops)
        builder.begin_steps_with(
            [&builder, memory, worker = words[frame::worker]] { count_step(builder, memory, worker); });
      LeaveOnFailure failures(builder, words[frame::worker]);
      const Frame frame(builder, kernel, std::move(words), failures, {.is_partial = schedule.is_partial});
      Emitter emitter(frame, lanes);
      emit(emitter, task);
    });
  };
  bool leaves_partials = static_cast<bool>(kernel.traits.folds());
  const int lanes =
      tier == Tier::quick && may_be_scalar(kernel, schedule.skeleton)
          ? 1
          : std::max(span != nullptr ? cpu::ColumnFolds::fewest_lanes : 1, lanes_for(kernel, builder.target()));
  define(name, lanes, [&](Emitter& emitter, const TaskBox& task) {
    emit_skeleton(emitter, task, schedule.skeleton);
    if (const auto* across = std::get_if<cpu::Across>(&schedule.skeleton))
      leaves_partials &= parks_totals(emitter.frame(), *across);
    if (const auto* tiles = std::get_if<cpu::Contraction>(&schedule.skeleton)) leaves_partials = tiles->leaves_partials;
  });
  if (kernel.traits.is<form::SegmentedFold>()) {
    define(name + finish_suffix, 1, [](Emitter& emitter, const TaskBox&) { emit_segmented_finish(emitter); });
  } else if (leaves_partials) {
    define(name + finish_suffix, kernel.traits.outer_axes == 0 ? 1 : builder.target().lanes(), emit_finish);
  }
}

} // namespace espalier::detail::codegen
