#include "codegen/nvptx/skeletons.hpp"

#include "codegen/nvptx/primitives.hpp"
#include "codegen/nvptx/roundings.hpp"
#include "codegen/nvptx/routine_steps.hpp"

#include <stdexcept>

namespace espalier::detail::codegen::nvptx {
namespace {

void emit_strategy(const Context& context) {
  switch (context.variant.strategy) {
  case gpu::Strategy::along: return emit_along(context);
  case gpu::Strategy::across: return emit_across(context);
  case gpu::Strategy::tiles: return emit_tiles(context);
  case gpu::Strategy::segments: return emit_segmented(context);
  case gpu::Strategy::stages: return emit_stages(context);
  case gpu::Strategy::sweep: return emit_waves(context);
  case gpu::Strategy::roundings: return emit_roundings(context);
  default: throw std::logic_error("espalier: internal error: a kernel has the strategy of a routine");
  }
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

void emit_kernel(Builder& builder, const ir::Kernel& kernel, const gpu::Variant& variant, const std::string& name) {
  if (is_routine(kernel.traits)) {
    emit_routine_step(builder, variant, name);
    return;
  }
  const auto define = [&](const std::string& symbol, int lanes, void (*emit)(const Context&)) {
    device_function(builder, symbol, Frame::word_count(kernel), [&](std::vector<Lanes> words) {
      EarliestFailure failures(builder, kernel.traits, words[gpu::word::control]);
      const Frame frame(builder, kernel, std::move(words), failures, variant.aligned);
      Emitter emitter(frame, lanes);
      emit({.builder = builder,
            .kernel = kernel,
            .frame = frame,
            .emitter = emitter,
            .failures = failures,
            .variant = variant});
      failures.report();
    });
  };
  define(name, variant.lanes, emit_strategy);
  if (variant.finish_team != 0)
    define(name + finish_suffix, 1, variant.strategy == gpu::Strategy::segments ? emit_segmented_finish : emit_finish);
}

} // namespace espalier::detail::codegen::nvptx
