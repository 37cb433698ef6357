// A strip of rows of a sweep, interleaved so that each row is some points behind the one above it. A point waits for
// its predecessor in its row, and meanwhile the processor works on the points of the other rows.
#include "codegen/cpu/skeletons.hpp"
#include "codegen/interior.hpp"
#include "codegen/writes.hpp"

namespace espalier::detail::codegen {

void emit_wavefront(Emitter& emitter, const TaskBox& task) {
  Builder& builder = emitter.builder();
  const ir::Kernel& kernel = emitter.frame().kernel();
  const ir::Interior& interior = kernel.interiors[0];
  const std::size_t rank = kernel.indices.size();
  const ir::Id row_index = kernel.indices[rank - 2];
  const Lanes skew = emitter.frame().header(frame::first_argument + static_cast<int>(SweepWords::skew(rank - 2)));
  const Lanes rows = builder.minus(task.rows.end, task.rows.begin);
  const Lanes width = emitter.extent_of(kernel.indices.back());
  const auto top = [&] {
    const Emitter::Scope scope(emitter);
    bind_position(emitter, {kernel.indices.begin(), kernel.indices.end() - 1}, task.rows.begin);
    return emitter(ir::Ids(kernel.indices.begin(), kernel.indices.end() - 1));
  }();
  for (std::size_t axis = 0; axis + 2 < rank; ++axis) emitter.bind(kernel.indices[axis], top[axis]);

  const auto at_point = [&](Lanes wave, Lanes row, const Builder::Block& body) {
    const Emitter::Scope scope(emitter);
    emitter.bind(row_index, builder.plus(top.back(), row));
    emitter.bind(kernel.indices.back(), builder.minus(wave, builder.times(row, skew)));
    body();
  };
  const auto each_row = [&](Lanes wave, const Builder::Block& body) {
    builder.for_range(builder.integer(0), rows, 1, [&](Lanes row) { at_point(wave, row, body); });
  };
  const auto inside = [&] {
    emitter.enter(interior.forms);
    emit_update_in_place(emitter);
  };
  const auto anywhere = [&] {
    builder.when(builder.apply(Op::inside, emitter(kernel.indices.back()), width),
                 [&] { emit_update_in_place(emitter); });
  };
  builder.for_range(task.inner.begin, task.inner.end, 1, [&](Lanes wave) {
    Lanes is_inside = builder.boolean(static_cast<bool>(interior));
    for (const Lanes row : {builder.integer(0), builder.plus(rows, -1)}) {
      if (interior)
        at_point(wave, row, [&] { is_inside = builder.both(is_inside, is_in_interior(emitter, interior, rank)); });
    }
    builder.when(is_inside, [&] { each_row(wave, inside); }, [&] { each_row(wave, anywhere); });
  });
}

} // namespace espalier::detail::codegen
