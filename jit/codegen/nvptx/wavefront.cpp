// A thread takes one row of a sweep, and the threads of a thread block finish each wave together.
#include "codegen/interior.hpp"
#include "codegen/nvptx/primitives.hpp"
#include "codegen/nvptx/skeletons.hpp"
#include "codegen/nvptx/team.hpp"

namespace espalier::detail::codegen::nvptx {

void emit_wavefront(const Context& context) {
  Builder& builder = context.builder;
  Emitter& emitter = context.emitter;
  const Frame& frame = context.frame;
  const ir::Ids& indices = context.kernel.indices;
  const Lanes width = emitter.extent_of(indices.back());
  const Lanes row = Team(builder, 1).number();
  const Lanes row_start = builder.times(row, width);
  bind_indices(emitter, {indices.begin(), indices.end() - 1}, row);
  const Lanes own_launch = builder.minus(frame.header(gpu::word::launch),
                                         builder.times(thread_block_number(builder), frame.header(frame::blocks)));
  Lanes first = builder.times(own_launch, frame.header(gpu::word::steps));
  for (std::size_t axis = 0; axis + 1 < indices.size(); ++axis) {
    const Lanes skew = frame.header(frame::first_argument + static_cast<int>(SweepWords::skew(axis)));
    first = builder.minus(first, builder.times(skew, emitter(indices[axis])));
  }
  const Lanes has_row = builder.less(row_start, frame.header(gpu::word::length));
  builder.for_range(builder.integer(0), frame.header(gpu::word::steps), 1, [&](Lanes wave) {
    const Lanes column = builder.plus(first, wave);
    builder.when(builder.both(has_row, builder.apply(Op::inside, column, width)), [&] {
      const Emitter::Scope scope(emitter);
      emitter.bind(indices.back(), column);
      context.failures.at(FailureOrder::elements, builder.plus(row_start, column));
      by_region(emitter, context.kernel.interiors[0], [&] { emit_update_in_place(emitter); });
    });
    barrier(builder);
  });
}

} // namespace espalier::detail::codegen::nvptx
