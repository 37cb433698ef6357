// Finishes the folds of rows that have several blocks. The partial results are combined pairwise, in an order that
// depends only on the number of blocks.
#include "codegen/cpu/skeletons.hpp"
#include "codegen/launch_range.hpp"
#include "codegen/monoid.hpp"
#include "codegen/walk.hpp"
#include "codegen/writes.hpp"

namespace espalier::detail::codegen {
namespace {

/// Leaves each row's total in the place of its first block.
void combine_blocks(Emitter& emitter, const std::vector<Monoid>& folds, Lanes first_block) {
  Builder& builder = emitter.builder();
  const Lanes blocks = emitter.frame().header(frame::blocks);
  const auto place = [&](Lanes block) {
    return builder.plus(first_block, builder.times(block, emitter.frame().header(frame::block_stride)));
  };
  const Variable gap = builder.variable(builder.integer(1));
  builder.loop([&] { return builder.less(builder.get(gap), blocks); },
               [&] {
                 const Lanes distance = builder.get(gap);
                 const Variable later = builder.variable(distance);
                 builder.set(gap, builder.plus(distance, distance));
                 builder.loop([&] { return builder.less(builder.get(later), blocks); },
                              [&] {
                                const Lanes right = place(builder.get(later));
                                const Lanes left = place(builder.minus(builder.get(later), distance));
                                for (const Monoid& fold : folds) {
                                  fold.store_partials(left,
                                                      fold.combine(fold.load_partials(left, emitter.lanes()),
                                                                   fold.load_partials(right, emitter.lanes())),
                                                      emitter.lanes());
                                }
                                builder.set(later, builder.plus(builder.get(later), builder.get(gap)));
                              });
               });
}

} // namespace

void emit_finish(Emitter& emitter, const TaskBox& task) {
  Builder& builder = emitter.builder();
  const std::vector<Monoid> folds = monoids_of(emitter, ir::Code::fold);
  walk(emitter, outer_indices(emitter.frame().kernel()), task.rows.begin, task.rows.end, {}, [&](const Stride& rows) {
    const Lanes first_block = builder.plus(emitter.frame().header(frame::partials_origin), rows.position);
    combine_blocks(emitter, folds, first_block);
    builder.when(concludes_folds(emitter.frame()), [&] {
      const Emitter::Scope scope(emitter);
      for (const Monoid& fold : folds) fold.conclude(fold.load_partials(first_block, emitter.lanes()));
      emit_final_stores(emitter);
    });
  });
}

} // namespace espalier::detail::codegen
