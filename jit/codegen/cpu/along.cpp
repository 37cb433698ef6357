// The skeleton `cpu::Along`: one block of each row, with the lanes along it.
//
// With scans or filters, a block is walked twice. The first pass reads memory, and leaves the block's own running
// totals or kept elements in scratch columns. The block then waits for the prefix of the blocks before it, and
// publishes the prefix for the next. The second pass finishes the block from the cache.
#include "codegen/cpu/accumulator.hpp"
#include "codegen/cpu/lane_span.hpp"
#include "codegen/cpu/shared_rows.hpp"
#include "codegen/cpu/skeletons.hpp"
#include "codegen/cpu/writes.hpp"
#include "codegen/launch_range.hpp"
#include "codegen/rows.hpp"

#include <algorithm>

namespace espalier::detail::codegen {
namespace {

using ir::Code;
using ir::Phase;

// An exclusive scan reads its column one element early.
constexpr int column_margin = 64;
constexpr std::int64_t costliest_unrolled_step = 128;
// A long floating scan settles its prefix after `longest_plain_sum` blocks, which have this many elements.
constexpr std::int64_t elements_between_settling = std::int64_t{1} << 23;

struct BlockScan {
  const Monoid* monoid;
  int first_column;
  std::vector<Variable> running;
  std::vector<Variable> prefix;
};

struct BlockFilter {
  const ir::Member* member;
  int column;
  Variable count;
  Variable offset;
};

class Along {
public:
  Along(Emitter& emitter, const TaskBox& task)
      : emitter_(emitter), builder_(emitter.builder()), frame_(emitter.frame()), kernel_(frame_.kernel()), task_(task),
        fold_monoids_(monoids_of(emitter, Code::fold)), scan_monoids_(monoids_of(emitter, Code::scan)) {}

  void emit_row(Lanes row) {
    const Emitter::Scope scope(emitter_);
    bind_position(emitter_, outer_indices(kernel_), row);
    start_totals();
    pass(Phase::early, [&](Lanes offset) { fill_columns(offset); });
    if (kernel_.traits.scans()) exchange_prefix();
    for (const BlockFilter& filter : filters_) copy_kept(filter);
    if (!scans_.empty()) pass(Phase::late, [&](Lanes offset) { read_columns(offset); });
    for (Accumulator& fold : folds_)
      fold.monoid().store_partials(builder_.plus(frame_.header(frame::partials_origin), row), fold.total(), 1);
  }

private:
  void start_totals() {
    int column = static_cast<int>(kernel_.kept_for_late.size());
    folds_ = accumulators_for(emitter_, fold_monoids_, task_.inner.begin);
    for (const Monoid& scan : scan_monoids_) {
      scans_.push_back({.monoid = &scan,
                        .first_column = column,
                        .running = variables_for(builder_, scan.identity(), emitter_.lanes()),
                        .prefix = variables_for(builder_, scan.initial(), 1)});
      column += static_cast<int>(scan.operation().elements.size());
    }
    for (const ir::Member& member : kernel_.members) {
      if (member.operation.code() != Code::filter) continue;
      filters_.push_back({.member = &member,
                          .column = column++,
                          .count = builder_.variable(builder_.integer(0)),
                          .offset = builder_.variable(builder_.integer(0))});
    }
  }

  void pass(Phase phase, const std::function<void(Lanes)>& use_columns) {
    const ir::Ids work = work_of(kernel_, phase);
    const RowCursors rows(emitter_, work, task_.inner.begin);
    const auto visit = [&](const Stride& stride) {
      rows.visit(stride, [&] {
        use_columns(builder_.plus(builder_.minus(stride.position, task_.inner.begin), column_margin));
        emit_cpu_writes(emitter_, phase);
        for (Accumulator& fold : folds_) {
          if (fold.monoid().member().phase == phase) fold.add(stride);
        }
      });
    };
    if (only_stores(kernel_)) {
      const auto store = [&] { emit_cpu_writes(emitter_, phase); };
      if (kernel_.walked_rows.empty() && walk_by_whole_rows(emitter_, inner_indices(kernel_), task_.inner, work, store))
        return;
      walk_spanning(emitter_, inner_indices(kernel_), task_.inner.begin, task_.inner.end, work, kernel_.traits.cost,
                    visit);
    } else {
      const LaneRange wanted = wanted_positions();
      walk(emitter_, inner_indices(kernel_), wanted.begin, wanted.end, work, visit, unrolled_in(phase));
    }
  }

  /// The part of the block that the row can take anything from. It begins a whole number of rotations into the block,
  /// so each element still goes to the same accumulator.
  LaneRange wanted_positions() {
    if (!kernel_.wanted) return task_.inner;
    const Lanes skipped = builder_.apply(Op::max, builder_.minus(emitter_(kernel_.wanted->begin), task_.inner.begin),
                                         builder_.integer(0));
    return {builder_.plus(task_.inner.begin, builder_.apply(Op::bit_and, skipped, builder_.integer(-column_margin))),
            builder_.apply(Op::min, emitter_(kernel_.wanted->end), task_.inner.end)};
  }

  /// Rotating the accumulators in each iteration costs one register move per accumulator, so a cheap loop is unrolled
  /// by their number.
  [[nodiscard]] int unrolled_in(Phase phase) const {
    int vectors = 1;
    for (const Accumulator& fold : folds_) {
      if (fold.monoid().member().phase == phase) vectors = std::max(vectors, fold.vector_count());
    }
    return kernel_.traits.cost * vectors <= costliest_unrolled_step && kernel_.walked_rows.empty() ? vectors : 1;
  }

  void store_column(int column, Lanes offset, Lanes value) {
    builder_.store(frame_.scratch_column(column, value.type), offset, builder_.broadcast(value, emitter_.lanes()));
  }

  Lanes load_column(int column, Lanes offset, ir::Id model) {
    return builder_.load(frame_.scratch_column(column, kernel_.program[model].type), offset, emitter_.lanes());
  }

  void fill_columns(Lanes offset) {
    const int lanes = emitter_.lanes();
    for (int column = 0; const ir::Id kept : kernel_.kept_for_late) store_column(column++, offset, emitter_(kept));
    for (const BlockScan& scan : scans_) {
      const Monoid& monoid = *scan.monoid;
      Total totals = monoid.element();
      const Emitter::Scope scope(emitter_, builder_.boolean(true));
      totals = monoid.scan_lanes(totals);
      // The next step waits only for this one combination, and not for a shuffle.
      const Total before = get(builder_, scan.running);
      set(builder_, scan.running, monoid.combine(before, lane_of(builder_, totals, lanes - 1)));
      totals = monoid.combine(before, totals);
      for (std::size_t k = 0; k < monoid.operation().elements.size(); ++k)
        store_column(scan.first_column + static_cast<int>(k), offset, totals[k]);
    }
    for (const BlockFilter& filter : filters_) {
      const Lanes keep = emitter_(filter.member->operation.keep);
      const Lanes kept = builder_.broadcast(builder_.both(emitter_.mask(), keep), lanes);
      const Lanes element = builder_.broadcast(emitter_(filter.member->operation.elements[0]), lanes);
      const Lanes count = builder_.get(filter.count);
      // A filter that has kept next to nothing so far skips empty vectors. For any other, that would be mispredicted.
      constexpr std::int64_t positions_per_kept = 256;
      const Lanes is_dense = builder_.less(offset, builder_.times(count, builder_.integer(positions_per_kept)));
      const Lanes bits = builder_.apply(Op::bit_or, builder_.convert(is_dense, Type::i64), builder_.mask_bits(kept));
      builder_.when(builder_.apply(Op::not_equal, builder_.opaque(bits), builder_.integer(0)), [&] {
        builder_.store_compressed(frame_.scratch_column(filter.column, element.type), count, element, kept);
        builder_.set(filter.count, builder_.plus(count, builder_.apply(Op::popcount, builder_.mask_bits(kept))));
      });
    }
  }

  void exchange_prefix() {

    builder_.when(
        !filters_.empty() && reports_kept_counts(frame_)
            ? builder_.boolean(true)
            : builder_.less(builder_.integer(1), frame_.header(frame::blocks)),
        [&] {
          const Emitter::Scope scope(emitter_);
          const Lanes address = builder_.call("espalier_wait_for_prefix", {frame_.header(frame::worker)});
          builder_.rarely(builder_.equal(address, builder_.integer(0)), [&] { builder_.leave(); });
          const Pointer carry = builder_.pointer(address, Type::i64);
          const Lanes offset = builder_.minus(task_.inner.begin, first_launched_position(frame_));
          const Lanes continues = builder_.less(builder_.integer(0), offset);
          for (const BlockScan& scan : scans_) exchange_scan_prefix(scan, carry, offset);
          for (const BlockFilter& filter : filters_) {
            const Lanes word = builder_.integer(filter.column);
            builder_.set(filter.offset, builder_.select(continues, builder_.load(carry, word), builder_.integer(0)));
            builder_.store(carry, word, builder_.plus(builder_.get(filter.offset), builder_.get(filter.count)));
          }
          builder_.call("espalier_publish_prefix", {frame_.header(frame::worker)});
        });
  }

  /// Reads the prefix of one scan from the carry, and writes the next. The carry has room for two totals of each scan,
  /// and a floating sum keeps its earlier part in the second.
  void exchange_scan_prefix(const BlockScan& scan, Pointer carry, Lanes offset) {
    const Monoid& monoid = *scan.monoid;
    const ir::Ids& fields = monoid.operation().elements;
    const auto load = [&](int word, Lanes is_valid) {
      std::vector<Lanes> total;
      for (const ir::Id field : fields)
        total.push_back(
            builder_.from_word(builder_.load(carry, builder_.integer(word++)), kernel_.program[field].type));
      return monoid.lift(total, is_valid);
    };
    const auto store = [&](int word, const Total& total) {
      for (std::size_t k = 0; k < fields.size(); ++k)
        builder_.store(carry, builder_.integer(word++), builder_.to_word(total[k]));
    };
    const std::vector<Variable> recent =
        variables_for(builder_, select(builder_, builder_.less(builder_.integer(0), offset),
                                       load(scan.first_column, builder_.boolean(true)), get(builder_, scan.prefix)));
    set(builder_, scan.prefix, get(builder_, recent));
    if (monoid.adds_floats()) {
      const int word = scan.first_column + kernel_.traits.scans().scratch_columns;
      const std::vector<Variable> earlier =
          variables_for(builder_, load(word, builder_.less(builder_.integer(elements_between_settling), offset)));
      builder_.rarely(is_time_to_settle(builder_, offset, elements_between_settling), [&] {
        monoid.settle(earlier, recent);
        store(word, get(builder_, earlier));
      });
      set(builder_, scan.prefix, monoid.combine(get(builder_, earlier), get(builder_, recent)));
    }
    store(scan.first_column, monoid.combine(get(builder_, recent), lane_of(builder_, get(builder_, scan.running), 0)));
  }

  void copy_kept(const BlockFilter& filter) {
    const Type type = kernel_.program[filter.member->operation.elements[0]].type;
    const int output = filter.member->outputs[0];
    builder_.call("espalier_copy", {builder_.address(frame_.output(output, type), builder_.get(filter.offset)),
                                    builder_.address(frame_.scratch_column(filter.column, type), builder_.integer(0)),
                                    builder_.times(builder_.get(filter.count), builder_.integer(size_of(type))),
                                    builder_.to_word(frame_.output_flag(output))});
  }

  void read_columns(Lanes offset) {
    for (int column = 0; const ir::Id kept : kernel_.kept_for_late)
      emitter_.bind(kept, load_column(column++, offset, kept));
    for (const BlockScan& scan : scans_) {
      const Monoid& monoid = *scan.monoid;
      const bool is_exclusive = !monoid.operation().init().empty();
      std::vector<Lanes> own;
      for (int column = scan.first_column; const ir::Id field : monoid.operation().elements) {
        own.push_back(load_column(column++, builder_.plus(offset, is_exclusive ? -1 : 0), field));
      }
      const Lanes has_own = is_exclusive ? builder_.less(builder_.integer(column_margin),
                                                         builder_.plus(offset, builder_.lane_numbers(emitter_.lanes())))
                                         : builder_.boolean(true);
      monoid.publish(monoid.combine(get(builder_, scan.prefix), monoid.lift(own, has_own)));
    }
  }

  Emitter& emitter_;
  Builder& builder_;
  const Frame& frame_;
  const ir::Kernel& kernel_;
  const TaskBox& task_;
  std::vector<Monoid> fold_monoids_, scan_monoids_;
  std::vector<Accumulator> folds_;
  std::vector<BlockScan> scans_;
  std::vector<BlockFilter> filters_;
};

} // namespace

void emit_along(Emitter& emitter, const TaskBox& task) {
  Along along(emitter, task);
  if (emitter.frame().kernel().traits.outer_axes == 0) {
    along.emit_row(emitter.builder().integer(0));
  } else {
    emitter.builder().for_range(task.rows.begin, task.rows.end, 1, [&](Lanes row) { along.emit_row(row); });
  }
}

} // namespace espalier::detail::codegen
