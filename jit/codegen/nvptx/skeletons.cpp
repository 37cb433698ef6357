#include "codegen/nvptx/skeletons.hpp"

#include "codegen/nvptx/library_steps.hpp"
#include "codegen/nvptx/primitives.hpp"
#include "codegen/nvptx/roundings.hpp"
#include "overloaded.hpp"

#include <stdexcept>

namespace espalier::detail::codegen::nvptx {
namespace {

void emit_skeleton(const Context& context) {
  std::visit(
      Overloaded{
          [&](const gpu::Along&) { emit_along(context); }, [&](gpu::Across) { emit_across(context); },
          [&](gpu::Transpose) { emit_transpose(context); }, [&](gpu::Contraction) { emit_contraction(context); },
          [&](gpu::SegmentedFold) { emit_segmented(context); }, [&](gpu::KernelLoop) { emit_kernel_loop(context); },
          [&](gpu::TiledPipeline) { emit_tiled_pipeline(context); }, [&](gpu::Wavefront) { emit_wavefront(context); },
          [&](gpu::AddRoundingErrors) { emit_roundings(context); },
          [](const gpu::LibraryStep&) {
            throw std::logic_error("espalier: internal error: a compiled kernel has a library step");
          }},
      context.schedule);
}

} // namespace

std::pair<Lanes, Lanes> divide(Builder& builder, Lanes dividend, Lanes divisor) {
  const Lanes quotient = builder.convert(
      builder.apply(Op::divide, builder.convert(dividend, Type::u64), builder.convert(divisor, Type::u64)), Type::i64);
  return {quotient, builder.minus(dividend, builder.times(quotient, divisor))};
}

void bind_indices(Emitter& emitter, const ir::Ids& indices, Lanes position, bool has_lanes) {
  for (std::size_t axis = indices.size(); axis-- > 0;) {
    Lanes index = position;
    if (axis > 0) std::tie(position, index) = divide(emitter.builder(), position, emitter.extent_of(indices[axis]));
    if (std::exchange(has_lanes, false)) {
      emitter.bind_consecutive(indices[axis], index);
    } else {
      emitter.bind(indices[axis], index);
    }
  }
}

void emit_kernel(Builder& builder, const ir::Kernel& kernel, const gpu::Schedule& schedule, const std::string& name) {
  if (is_library_kernel(kernel.traits)) {
    emit_library_step(builder, std::get<gpu::LibraryStep>(schedule), name);
    return;
  }
  const auto* along = std::get_if<gpu::Along>(&schedule);
  const LaunchAssumptions assumptions{.arrays_are_aligned = along != nullptr && along->aligned};
  const auto define = [&](const std::string& symbol, int lanes, void (*emit)(const Context&)) {
    device_function(builder, symbol, Frame::word_count(kernel), [&](std::vector<Lanes> words) {
      EarliestFailure failures(builder, kernel.traits, words[gpu::word::failure], words[gpu::word::turn]);
      const Frame frame(builder, kernel, std::move(words), failures, assumptions);
      builder.when(failures.may_start(), [&] {
        Emitter emitter(frame, lanes);
        emit({.builder = builder,
              .kernel = kernel,
              .frame = frame,
              .emitter = emitter,
              .failures = failures,
              .schedule = schedule});
        failures.report();
      });
    });
  };
  define(name, along != nullptr ? along->lanes : 1, emit_skeleton);
  if (gpu::finish_team_of(schedule) != 0)
    define(name + finish_suffix, 1,
           kernel.traits.is<form::SegmentedFold>() ? emit_segmented_finish
           : kernel.traits.folds()                 ? emit_finish
                                                   : emit_prefixes);
}

} // namespace espalier::detail::codegen::nvptx
