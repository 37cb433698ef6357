#include "codegen/nvptx/skeletons.hpp"

#include "codegen/nvptx/primitives.hpp"
#include "codegen/nvptx/routine_steps.hpp"

namespace espalier::detail::codegen::nvptx {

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
  using enum gpu::Strategy;
  define(name, variant.lanes,
         variant.strategy == stages                 ? emit_stages
         : variant.strategy == gpu::Strategy::sweep ? emit_waves
         : variant.strategy == along                ? emit_along
         : variant.strategy == segments             ? emit_segmented
         : variant.strategy == across               ? emit_across
                                                    : emit_tiles);
  if (variant.finish_team != 0)
    define(name + finish_suffix, 1, variant.strategy == segments ? emit_segmented_finish : emit_finish);
}

} // namespace espalier::detail::codegen::nvptx
