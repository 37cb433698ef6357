// The skeleton `cpu::Across`: a tile of rows, one in each lane, each of which is walked in order. Down columns, the
// whole tile advances a few positions at a time, and parks its totals in memory in between, so that the matrix is read
// in long runs.
#include "codegen/cpu/lane_span.hpp"
#include "codegen/cpu/skeletons.hpp"
#include "codegen/cpu/writes.hpp"
#include "codegen/launch_range.hpp"
#include "codegen/monoid.hpp"
#include "cpu/geometry.hpp"

namespace espalier::detail::codegen {
namespace {

using ir::Phase;

constexpr std::int64_t longest_unrolled_cost = 512;

class Across {
public:
  Across(Emitter& emitter, const TaskBox& task, const cpu::Across& skeleton)
      : emitter_(emitter), builder_(emitter.builder()), kernel_(emitter.frame().kernel()), task_(task),
        monoids_(monoids_of(emitter, kernel_.traits.folds() ? ir::Code::fold : ir::Code::scan)),
        inner_(inner_indices(kernel_)), down_columns_(parks_totals(emitter.frame(), skeleton)) {
    // A kernel that is specialized for short axes lets its lanes span them instead.
    if (skeleton.is_narrow &&
        !constant_size(kernel_.program, std::span(kernel_.indices).last(1), cpu::Across::narrow_lanes))
      emitter.narrow_to(cpu::Across::narrow_lanes);
    if (!down_columns_)
      unrolled_ = constant_size(kernel_.program, inner_,
                                std::min(longest_unrolled_cost / kernel_.traits.cost, cpu::short_row - 1))
                      .value_or(0);
  }

  void emit() {
    if (!down_columns_) {
      visit_tile(task_.inner.begin, task_.inner.end, builder_.boolean(true));
      return;
    }
    const std::int64_t positions_per_visit = builder_.target().tuning.lines_at_once;
    if (positions_per_visit > 1) emitter_.stop_prefetching();
    emitter_.describe_loop({.rows_at_once = positions_per_visit});
    // An empty block is visited too, to leave its totals.
    const Lanes limit = builder_.apply(Op::max, task_.inner.end, builder_.plus(task_.inner.begin, 1));
    builder_.for_range(task_.inner.begin, limit, positions_per_visit, [&](Lanes first) {
      visit_tile(first, builder_.apply(Op::min, builder_.plus(first, positions_per_visit), task_.inner.end),
                 builder_.equal(first, task_.inner.begin));
    });
  }

private:
  void visit_tile(Lanes begin, Lanes end, Lanes is_first) {
    const int lanes = emitter_.lanes();
    const auto visit = [&](const Stride& rows) {
      const Lanes parked = builder_.plus(emitter_.frame().header(frame::partials_origin), rows.position);
      totals_.clear();
      earlier_.clear();
      for (const Monoid& monoid : monoids_) {
        totals_.push_back(variables_for(builder_, monoid.start(), lanes));
        builder_.when(builder_.apply(Op::bit_not, is_first),
                      [&] { set(builder_, totals_.back(), monoid.load_partials(parked, lanes)); });
        earlier_.push_back(earlier_part(monoid, totals_.back(), parked, begin, is_first));
      }
      if (unrolled_ > 0 && !rows.leftover) {
        for (std::int64_t k = 0; k < unrolled_; ++k) {
          // The prefetch for a short row's first element also covers the others.
          const Emitter::Scope scope(emitter_);
          if (k > 0 && !ends_outer(kernel_.traits)) emitter_.stop_prefetching();
          step(builder_.integer(k));
        }
      } else {
        builder_.for_range(begin, down_columns_ ? end : builder_.select(wants_any(begin, end), end, begin), 1,
                           [&](Lanes position) { step(position); });
      }
      for (std::size_t k = 0; k < monoids_.size(); ++k) {
        const Monoid& monoid = monoids_[k];
        if (down_columns_) {
          monoid.store_partials(parked, get(builder_, totals_[k]), lanes);
        } else if (kernel_.traits.folds()) {
          monoid.conclude(get(builder_, totals_[k]));
        }
      }
      if (!down_columns_) emit_final_stores(emitter_);
    };
    if (down_columns_) {
      walk(emitter_, outer_indices(kernel_), task_.rows.begin, task_.rows.end, {}, [&](const Stride& rows) {
        builder_.when(builder_.apply(Op::bit_or, is_first, wants_any(begin, end)), [&] {
          const Emitter::Scope scope(emitter_);
          visit(rows);
        });
      });
    } else {
      walk_spanning(emitter_, outer_indices(kernel_), task_.rows.begin, task_.rows.end, {},
                    kernel_.traits.cost * std::max<std::int64_t>(unrolled_, 1), visit);
    }
  }

  /// Whether any of the current rows can take in an element between these positions.
  Lanes wants_any(Lanes begin, Lanes end) {
    if (!kernel_.wanted) return builder_.boolean(true);
    const Lanes first = builder_.apply(Op::max, emitter_(kernel_.wanted->begin), begin);
    const Lanes limit = builder_.apply(Op::min, emitter_(kernel_.wanted->end), end);
    return builder_.any(builder_.both(emitter_.mask(), builder_.less(first, limit)));
  }

  /// A scan walks a whole column, so a floating sum needs two parts. A fold's blocks are short enough for one.
  std::vector<Variable> earlier_part(const Monoid& monoid, const std::vector<Variable>& recent, Lanes parked,
                                     Lanes begin, Lanes is_first) {
    if (!down_columns_ || kernel_.traits.folds() || !monoid.adds_floats()) return {};
    const int lanes = emitter_.lanes();
    const Monoid columns = monoid.for_earlier_parts();
    std::vector<Variable> earlier = variables_for(builder_, monoid.identity(), lanes);
    const auto park = [&] { columns.store_partials(parked, get(builder_, earlier), lanes); };
    builder_.when(is_first, park, [&] { set(builder_, earlier, columns.load_partials(parked, lanes)); });
    // The total of earlier ranks is as large as any earlier part.
    const bool has_prefix = monoid.operation().is<ir::Scan>() && !monoid.operation().as<ir::Scan>().prefix.empty();
    const Lanes is_due = is_time_to_settle(builder_, builder_.minus(begin, task_.inner.begin));
    builder_.rarely(has_prefix ? builder_.apply(Op::bit_or, is_due, is_first) : is_due, [&] {
      monoid.settle(earlier, recent);
      park();
    });
    return earlier;
  }

  void step(Lanes position) {
    const Emitter::Scope scope(emitter_);
    bind_position(emitter_, inner_, position);
    for (std::size_t k = 0; k < monoids_.size(); ++k) monoids_[k].advance(totals_[k], earlier_[k]);
    emit_cpu_writes(emitter_, Phase::early);
    emit_cpu_writes(emitter_, Phase::late);
  }

  Emitter& emitter_;
  Builder& builder_;
  const ir::Kernel& kernel_;
  const TaskBox& task_;
  std::vector<Monoid> monoids_;
  ir::Ids inner_;
  bool down_columns_;
  std::int64_t unrolled_ = 0;
  Totals totals_, earlier_;
};

} // namespace

bool parks_totals(const Frame& frame, const cpu::Across& skeleton) {
  return may_cut_rows(frame) || (ends_outer(frame.kernel().traits) && !skeleton.is_short);
}

void emit_across(Emitter& emitter, const TaskBox& task, const cpu::Across& skeleton) {
  Across(emitter, task, skeleton).emit();
}

} // namespace espalier::detail::codegen
