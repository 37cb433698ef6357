// The skeleton `cpu::Contraction`, after Goto and van de Geijn's "Anatomy of High-Performance Matrix Multiplication"
// and the BLIS framework of Van Zee and van de Geijn:
//
//   for each block of summed positions:  pack the rows
//     for each block of columns:         pack the columns, which then stay in the second-level cache
//       for each strip of a few rows:    its packed operands stay in the first-level cache
//         for each panel of columns:     add up one tile of totals in registers
//         after the last summed block, run the work that follows the fold on this strip
//
// Each block is summed from the identity and then added to the totals, which is more accurate than one long sum.
#include "codegen/cpu/packing.hpp"
#include "codegen/cpu/skeletons.hpp"
#include "codegen/walk.hpp"
#include "codegen/writes.hpp"

#include <algorithm>

namespace espalier::detail::codegen {
namespace {

struct RegisterTile {
  int rows = 1, columns = 1;
};

/// A tile is two vectors wide. It has as many rows as leave registers for the operands and for the steps between them.
RegisterTile register_tile(const Processor& target, const ContractionStep& step) {
  int widest = 4;
  const std::vector<Type> totals = step.types_of(step.monoid().operation().elements);
  for (const Type type : totals) widest = std::max(widest, size_of(type));
  const std::int64_t cost = step.parts().cost;
  const bool is_plain = cost <= 2 && target.has_fma() && step.monoid().adds_floats();
  const auto column_operands = static_cast<int>(step.parts().columns.operands.size());
  const int registers = (target.avx512 || !target.x86 ? 32 : 16) - (2 * column_operands) - (is_plain ? 2 : 4);
  int rows = std::clamp(registers / (2 * static_cast<int>(totals.size())), 1,
                        cost > 16 ? 2 : int{ContractionTraits::row_unit});
  while (ContractionTraits::row_unit % rows != 0) --rows;
  return {.rows = rows, .columns = target.vector_bits / 4 / widest};
}

class ContractionTask {
public:
  ContractionTask(Emitter& emitter, const TaskBox& task, const cpu::Contraction& skeleton)
      : emitter_(emitter), builder_(emitter.builder()), task_(task), skeleton_(skeleton), step_(emitter),
        parts_(step_.parts()), words_(emitter.frame()), packer_(emitter, step_, words_),
        tile_(register_tile(builder_.target(), step_)),
        columns_{words_[cpu::contraction::first_column], words_[cpu::contraction::end_column]},
        totals_(words_.parts(cpu::contraction::totals, step_.types_of(step_.monoid().operation().elements))) {}

  void emit() {
    emitter_.stop_prefetching();
    builder_.for_range(words_[cpu::contraction::first_batch], words_[cpu::contraction::end_batch], 1, [&](Lanes batch) {
      const Emitter::Scope scope(emitter_);
      bind_position(emitter_, parts_.batch, batch);
      step_.hoist();
      for_each_block(task_.inner, words_[cpu::contraction::summed_block], [&](LaneRange summed) {
        packer_.pack_rows(task_.rows, summed, columns_);
        const Variable kept = builder_.variable(builder_.integer(0));
        for_each_block(columns_, words_[cpu::contraction::column_block], [&](LaneRange columns) {
          packer_.pack_columns(columns, summed, task_.rows, tile_.columns);
          multiply_block(summed, columns, builder_.get(kept));
          builder_.set(kept, builder_.plus(builder_.get(kept), words_[cpu::contraction::kept_rows]));
        });
      });
    });
  }

private:
  using Product = std::function<Total(const Total& row, const Total& column, const Total& earlier)>;

  /// Some rows of one block of columns.
  struct Strip {
    LaneRange rows, columns, summed;
    Lanes first_line; ///< Where the totals of its first row are, in lines.
  };

  void for_each_block(LaneRange whole, Lanes length, const std::function<void(LaneRange)>& body) {
    const Variable next = builder_.variable(whole.begin);
    builder_.loop([&] { return builder_.less(builder_.get(next), whole.end); },
                  [&] {
                    const Lanes begin = builder_.get(next);
                    builder_.set(next, builder_.apply(Op::min, builder_.plus(begin, length), whole.end));
                    body({begin, builder_.get(next)});
                  });
  }

  void multiply_block(LaneRange summed, LaneRange columns, Lanes first_line) {
    const Lanes keeps_rows = builder_.less(builder_.integer(0), words_[cpu::contraction::kept_rows]);
    for_each_block(task_.rows, builder_.integer(tile_.rows), [&](LaneRange rows) {
      const Lanes line = builder_.plus(first_line, builder_.minus(rows.begin, task_.rows.begin));
      const Strip strip{rows, columns, summed, builder_.select(keeps_rows, line, builder_.integer(0))};
      for_each_block(columns, builder_.integer(tile_.columns), [&](LaneRange panel) { multiply_tile(strip, panel); });
      builder_.when(builder_.equal(summed.end, task_.inner.end), [&] { deliver(strip); });
    });
  }

  /// `row` counts from the strip's first.
  Lanes place_of_totals(const Strip& strip, Lanes row, Lanes column) {
    const Lanes start = builder_.times(builder_.plus(strip.first_line, row), words_[cpu::contraction::totals_line]);
    return builder_.plus(start, builder_.minus(column, strip.columns.begin));
  }

  Total load_all(const std::vector<Pointer>& parts, Lanes position, int lanes) {
    Total values;
    for (const Pointer part : parts) values.push_back(builder_.load(part, position, lanes));
    return values;
  }

  void for_each_total(LaneRange rows, LaneRange columns, const std::function<void(Lanes row, const Stride&)>& body) {
    builder_.for_range(rows.begin, rows.end, 1, [&](Lanes row) {
      const Emitter::Scope scope(emitter_);
      bind_position(emitter_, parts_.rows.indices, row);
      walk(emitter_, parts_.columns.indices, columns.begin, columns.end, {},
           [&](const Stride& stride) { body(builder_.minus(row, rows.begin), stride); });
    });
  }

  /// The summed positions of this block that any total of the tile wants, counted from the block's first.
  LaneRange wanted_steps(const Strip& strip, LaneRange panel) {
    const std::optional<ir::WantedRange>& wanted = emitter_.frame().kernel().wanted;
    const Lanes zero = builder_.integer(0);
    const Lanes length = builder_.minus(strip.summed.end, strip.summed.begin);
    if (!wanted) return {zero, length};
    const Variable begins = builder_.variable(strip.summed.end, emitter_.lanes());
    const Variable ends = builder_.variable(strip.summed.begin, emitter_.lanes());
    for_each_total(strip.rows, panel, [&](Lanes, const Stride&) {
      builder_.set(begins, builder_.apply(Op::min, builder_.get(begins),
                                          builder_.select(emitter_.mask(), emitter_(wanted->begin), strip.summed.end)));
      builder_.set(ends, builder_.apply(Op::max, builder_.get(ends),
                                        builder_.select(emitter_.mask(), emitter_(wanted->end), zero)));
    });
    const auto within_block = [&](Op op, const Variable& lanes) {
      Lanes edge = builder_.lane(builder_.get(lanes), zero);
      for (int k = 1; k < lanes.count; ++k)
        edge = builder_.apply(op, edge, builder_.lane(builder_.get(lanes), builder_.integer(k)));
      return builder_.apply(Op::min, builder_.apply(Op::max, builder_.minus(edge, strip.summed.begin), zero), length);
    };
    return {within_block(Op::min, begins), within_block(Op::max, ends)};
  }

  void multiply_tile(const Strip& strip, LaneRange panel) {
    const std::vector<Pointer> rows = words_.parts(cpu::contraction::packed_rows, step_.types_of(parts_.rows.operands));
    const std::vector<Pointer> columns =
        words_.parts(cpu::contraction::packed_columns, step_.types_of(parts_.columns.operands));
    const Lanes row_start = builder_.times(builder_.minus(strip.rows.begin, task_.rows.begin),
                                           builder_.integer(cpu::contraction::packed_row));
    const Lanes panel_start =
        builder_.times(builder_.minus(panel.begin, strip.columns.begin), words_[cpu::contraction::summed_block]);
    Totals tile;
    for (int row = 0; row < tile_.rows; ++row) {
      tile.push_back(variables_for(builder_, step_.identity(), tile_.columns));
      for (const Pointer part : totals_)
        builder_.prefetch(part, place_of_totals(strip, builder_.integer(row), panel.begin), tile_.columns, 0);
    }
    const auto add_products = [&](Lanes step, const Product& product) {
      const Total column = load_all(
          columns, builder_.plus(panel_start, builder_.times(step, builder_.integer(tile_.columns))), tile_.columns);
      for (std::int64_t offset = 0; const std::vector<Variable>& total : tile) {
        const Total row = load_all(rows, builder_.plus(builder_.plus(row_start, step), offset), 1);
        set(builder_, total, product(row, column, get(builder_, total)));
        offset += cpu::contraction::packed_row;
      }
    };
    const LaneRange steps = step_.has_identity()
                                ? wanted_steps(strip, panel)
                                : LaneRange{builder_.integer(1), builder_.minus(strip.summed.end, strip.summed.begin)};
    const auto add_all = [&](const Product& product) {
      builder_.for_range(steps.begin, steps.end, 1, [&](Lanes step) { add_products(step, product); });
    };
    if (!step_.has_identity())
      add_products(builder_.integer(0),
                   [&](const Total& row, const Total& column, const Total&) { return step_.product(row, column, {}); });
    builder_.when(
        step_.is_tropical() ? packer_.has_unusual() : builder_.boolean(true),
        [&] { add_all(std::bind_front(&ContractionStep::product, &step_)); },
        [&] {
          add_all([&](const Total& row, const Total& column, const Total& earlier) {
            return step_.usual_product(row[0], column[0], earlier[0]);
          });
        });
    builder_.when(
        builder_.equal(strip.summed.begin, task_.inner.begin), [&] { store_tile(strip, panel, tile, /*adds=*/false); },
        [&] { store_tile(strip, panel, tile, /*adds=*/true); });
  }

  void store_tile(const Strip& strip, LaneRange panel, const Totals& tile, bool adds) {
    for (int row = 0; row < tile_.rows; ++row) {
      const Lanes place = place_of_totals(strip, builder_.integer(row), panel.begin);
      Total total = get(builder_, tile[to_bits(row)]);
      if (adds) total = step_.combine(load_all(totals_, place, tile_.columns), total);
      for (std::size_t k = 0; k < total.size(); ++k)
        builder_.store(totals_[k], place, builder_.broadcast(total[k], tile_.columns));
    }
  }

  void deliver(const Strip& strip) {
    const Monoid& fold = step_.monoid();
    for_each_total(strip.rows, strip.columns, [&](Lanes row, const Stride& stride) {
      const Total total = step_.lift(load_all(totals_, place_of_totals(strip, row, stride.position), emitter_.lanes()));
      if (!skeleton_.leaves_partials) {
        fold.conclude(total);
        emit_final_stores(emitter_);
        return;
      }
      const Position at = emitter_.position(fold.operation().output_position.value());
      fold.store_partials(builder_.plus(emitter_.frame().header(frame::partials_origin), at.first.value()), total,
                          emitter_.lanes());
    });
  }

  Emitter& emitter_;
  Builder& builder_;
  const TaskBox& task_;
  const cpu::Contraction& skeleton_;
  ContractionStep step_;
  const ir::Contraction& parts_;
  ContractionWords words_;
  Packer packer_;
  RegisterTile tile_;
  LaneRange columns_;
  std::vector<Pointer> totals_;
};

} // namespace

void emit_contraction(Emitter& emitter, const TaskBox& task, const cpu::Contraction& skeleton) {
  ContractionTask(emitter, task, skeleton).emit();
}

} // namespace espalier::detail::codegen
