// A tile of rows, one per lane, each walked in order. Down columns, the tile advances a few positions at a time and
// parks its totals in between, so that memory is read in long runs.
#include "codegen/cpu/cells.hpp"
#include "codegen/cpu/skeletons.hpp"
#include "codegen/cpu/writes.hpp"
#include "codegen/monoid.hpp"
#include "cpu/geometry.hpp"

namespace espalier::detail::codegen {
namespace {

using ir::Stage;

constexpr std::int64_t longest_unrolled_cost = 512;
constexpr std::int64_t most_streams = 8;

class Across {
public:
  Across(Emitter& emitter, const Builder::Parameters& range)
      : emitter_(emitter), builder_(emitter.builder()), kernel_(emitter.frame().kernel()), range_(range),
        monoids_(monoids_of(emitter, kernel_.traits.folds ? ir::Code::fold : ir::Code::scan)),
        inner_(inner_indices(kernel_)), down_columns_(parks_totals(kernel_)) {
    if (!down_columns_)
      unrolled_ =
          constant_size(kernel_.program, inner_, std::min(longest_unrolled_cost / kernel_.traits.cost, short_row - 1))
              .value_or(0);
  }

  void emit() {
    if (!down_columns_) {
      visit_tile(range_.begin, range_.end, builder_.boolean(true));
      return;
    }
    const std::int64_t positions_per_visit = builder_.target().prefers_one_stream ? 1 : 8;
    if (positions_per_visit > 1) emitter_.stop_prefetching();
    emitter_.stream_only_if(builder_.boolean(positions_per_visit == 1));
    // An empty block is visited too, to leave its totals.
    const Lanes limit = builder_.apply(Op::max, range_.end, builder_.plus(range_.begin, 1));
    builder_.for_range(range_.begin, limit, positions_per_visit, [&](Lanes first) {
      visit_tile(first, builder_.apply(Op::min, builder_.plus(first, positions_per_visit), range_.end),
                 builder_.equal(first, range_.begin));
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
        totals_.push_back(variables_for(builder_, kernel_.traits.folds ? monoid.identity() : monoid.initial(), lanes));
        builder_.when(builder_.apply(Op::bit_not, is_first),
                      [&] { set(builder_, totals_.back(), monoid.load_partials(parked, lanes)); });
        earlier_.push_back(earlier_part(monoid, totals_.back(), parked, begin, is_first));
      }
      if (unrolled_ > 0 && !rows.leftover) {
        for (std::int64_t k = 0; k < unrolled_; ++k) {
          // A short row's first element brings the rest along.
          const Emitter::Scope scope(emitter_);
          if (k > 0 && !ends_outer(kernel_.traits)) emitter_.stop_prefetching();
          step(builder_.integer(k));
        }
      } else {
        builder_.for_range(begin, end, 1, [&](Lanes position) { step(position); });
      }
      for (std::size_t k = 0; k < monoids_.size(); ++k) {
        const Monoid& monoid = monoids_[k];
        if (down_columns_) {
          monoid.store_partials(parked, get(builder_, totals_[k]), lanes);
        } else if (kernel_.traits.folds) {
          monoid.conclude(get(builder_, totals_[k]));
        }
      }
      if (!down_columns_) emit_final_stores(emitter_);
    };
    if (down_columns_) {
      walk(emitter_, outer_indices(kernel_), range_.row_begin, range_.row_end, {}, visit);
    } else {
      walk_cells(emitter_, outer_indices(kernel_), range_.row_begin, range_.row_end, {},
                 kernel_.traits.cost * std::max<std::int64_t>(unrolled_, 1), visit);
    }
  }

  /// A scan walks a whole column, so a floating sum needs two parts. A fold's blocks are short enough for one.
  std::vector<Variable> earlier_part(const Monoid& monoid, const std::vector<Variable>& recent, Lanes parked,
                                     Lanes begin, Lanes is_first) {
    if (!down_columns_ || kernel_.traits.folds || !monoid.adds_floats()) return {};
    const int lanes = emitter_.lanes();
    const Monoid columns = monoid.for_earlier_parts();
    std::vector<Variable> earlier = variables_for(builder_, monoid.identity(), lanes);
    const auto park = [&] { columns.store_partials(parked, get(builder_, earlier), lanes); };
    builder_.when(is_first, park, [&] { set(builder_, earlier, columns.load_partials(parked, lanes)); });
    builder_.rarely(is_time_to_settle(builder_, builder_.minus(begin, range_.begin)), [&] {
      monoid.settle(earlier, recent);
      park();
    });
    return earlier;
  }

  void step(Lanes position) {
    const Emitter::Scope scope(emitter_);
    bind_position(emitter_, inner_, position);
    for (std::size_t k = 0; k < monoids_.size(); ++k) monoids_[k].advance(totals_[k], earlier_[k]);
    emit_cpu_writes(emitter_, Stage::early);
    emit_cpu_writes(emitter_, Stage::late);
  }

  Emitter& emitter_;
  Builder& builder_;
  const ir::Kernel& kernel_;
  const Builder::Parameters& range_;
  std::vector<Monoid> monoids_;
  ir::Ids inner_;
  bool down_columns_;
  std::int64_t unrolled_ = 0;
  Totals totals_, earlier_;
};

} // namespace

bool parks_totals(const ir::Kernel& kernel) {
  // A rank has only a part of the inner positions, however few they are.
  if (kernel.traits.is_shared && !begins_outer(kernel.traits)) return true;
  return ends_outer(kernel.traits) && !constant_size(kernel.program, inner_indices(kernel), most_streams);
}

void emit_across(Emitter& emitter, const Builder::Parameters& range) { Across(emitter, range).emit(); }

} // namespace espalier::detail::codegen
