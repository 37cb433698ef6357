#include "codegen/cpu/skeletons.hpp"

#include "inline_math.hpp"
#include "ir/rewrite.hpp"

#include <algorithm>

namespace espalier::detail::codegen {
namespace {

using ir::Code;

/// A kernel that only stores gives the same bits at any width. It goes wider for narrow elements, and for loops and
/// polynomials, whose steps wait on each other.
int lanes_for(const ir::Kernel& kernel, const Processor& target) {
  if (kernel.indices.empty() || kernel.sequence || kernel.traits.form == Form::sweep) return 1;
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
    waits |= instruction.code == Code::kernel_loop ||
             (instruction.code == Code::apply && has_inline_form(*instruction.op()));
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

std::vector<Lanes> read_frame(Builder& builder, const ir::Kernel& kernel, Variant variant, Pointer memory) {
  std::vector<Lanes> words;
  for (int k = 0; k < Frame::word_count(kernel); ++k) words.push_back(builder.load(memory, builder.integer(k)));
  if (variant.last_extent == 0) return words;
  const ir::Instruction& extent = kernel.program[kernel.program.extent_of(kernel.indices.back())];
  if (extent.code == Code::parameter)
    words[frame::first_argument + extent.as<ir::Parameter>().slot] = builder.integer(variant.last_extent);
  return words;
}

/// Whether a kernel leaves partial results. Short rows are folded in one go.
bool needs_finish(const ir::Kernel& kernel, Variant variant) {
  return kernel.traits.folds && (variant.strategy != Strategy::across || parks_totals(kernel));
}

void emit_body(Emitter& emitter, const Builder::Parameters& range, Variant variant) {
  const ir::Kernel& kernel = emitter.frame().kernel();
  if (kernel.sequence) {
    emitter.builder().for_range(range.row_begin, range.row_end, 1,
                                [&](Lanes row) { emitter.run_outermost_sequence(*kernel.sequence, row); });
    return;
  }
  if (kernel.traits.form == Form::stages) return emit_stages(emitter, range);
  if (kernel.traits.form == Form::sweep) return emit_band(emitter, range);
  if (kernel.traits.segmented) return emit_segmented(emitter, range);
  switch (variant.strategy) {
  case Strategy::along: return emit_along(emitter, range);
  case Strategy::across: return emit_across(emitter, range);
  case Strategy::interleaved: return emit_interleaved(emitter, range, variant.last_extent);
  case Strategy::squares: return emit_squares(emitter, range);
  }
}

} // namespace

void emit_kernel(Builder& builder, const ir::Kernel& kernel, Variant variant, const std::string& name) {
  const auto define = [&](const std::string& symbol, int lanes, const auto& emit) {
    builder.kernel_function(symbol, [&](const Builder::Parameters& range) {
      std::vector<Lanes> words = read_frame(builder, kernel, variant, range.frame);
      LeaveOnFailure failures(builder, words[frame::worker]);
      const Frame frame(builder, kernel, std::move(words), failures);
      Emitter emitter(frame, lanes);
      emit(emitter, range);
    });
  };
  const int fewest_lanes = variant.strategy == Strategy::interleaved ? most_interleaved_rows : 1;
  define(name, std::max(fewest_lanes, lanes_for(kernel, builder.target())),
         [&](Emitter& emitter, const Builder::Parameters& range) { emit_body(emitter, range, variant); });
  if (kernel.traits.segmented) {
    define(name + finish_suffix, 1, emit_segmented_finish);
  } else if (needs_finish(kernel, variant)) {
    define(name + finish_suffix, kernel.traits.outer_axes == 0 ? 1 : builder.target().lanes(), emit_finish);
  }
}

} // namespace espalier::detail::codegen
