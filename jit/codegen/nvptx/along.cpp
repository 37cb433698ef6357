// A team takes one block of one row. Each of its warps has a part of that, and walks it with neighboring threads on
// neighboring vectors, so that accesses coalesce and a fold can keep its operands in order.
#include "codegen/interior.hpp"
#include "codegen/nvptx/filters.hpp"
#include "codegen/nvptx/primitives.hpp"
#include "codegen/nvptx/writes.hpp"
#include "codegen/rows.hpp"

namespace espalier::detail::codegen::nvptx {
namespace {

using gpu::warp_size;
using ir::Phase;

class Along {
public:
  explicit Along(const Context& context)
      : context_(context), builder_(context.builder), emitter_(context.emitter),
        schedule_(std::get<gpu::Along>(context.schedule)), team_(builder_, schedule_.team), writes_(context),
        folds_(monoids_of(emitter_, ir::Code::fold)) {
    locate();
    bind_indices(emitter_, outer_indices(context.kernel), row_);
    totals_ = empty_totals(builder_, folds_);
  }

  void emit() {
    if (context_.kernel.traits.scans()) {
      scan_and_filter();
    } else {
      pass(Phase::early, [](Lanes, Lanes) {});
    }
    writes_.merge_copies();
    if (folds_.empty()) return;
    warn_loops();
    start_combining();
    const std::vector<Total> totals = team_.fold_each(folds_, totals_);
    builder_.when(builder_.both(team_.is_last(), has_row_), [&] { deliver(context_, folds_, totals, row_, block_); });
  }

private:
  using ColumnWork = std::function<void(Lanes step, Lanes slot)>;
  struct Search {
    ir::Id row_of;
    Pointer offsets;
    Lanes first, count;
  };

  [[nodiscard]] Lanes scaled(Lanes value, int factor) const { return builder_.times(value, builder_.integer(factor)); }

  // The warps after the last row must reach the same barriers as the others, so they take an empty block.
  void locate() {
    const Frame& frame = context_.frame;
    const Lanes task = schedule_.chained
                           ? take_ticket(builder_, builder_.pointer(frame.header(gpu::word::control), Type::u64))
                           : team_.number();
    row_ = builder_.integer(0);
    block_ = task;
    has_row_ = builder_.boolean(true);
    if (schedule_.team == warp_size) {
      has_row_ = builder_.less(task, frame.header(gpu::word::rows));
      block_ = row_;
      row_ = builder_.select(has_row_, task, row_);
    } else if (context_.kernel.traits.outer_axes != 0) {
      std::tie(row_, block_) = divide(builder_, task, frame.header(frame::blocks));
    }
    steps_ = schedule_.steps != 0 ? builder_.integer(schedule_.steps) : frame.header(gpu::word::steps);
    first_step_ = builder_.times(builder_.plus(scaled(block_, schedule_.team / warp_size), team_.warp()), steps_);
    length_ = builder_.select(has_row_, frame.header(gpu::word::length), builder_.integer(0));
  }

  /// The first element of this thread's vector, at a step that counts from the start of a row or of a column.
  [[nodiscard]] Lanes vector_at(Lanes step) const {
    return scaled(builder_.plus(scaled(step, warp_size), team_.lane()), schedule_.lanes);
  }

  [[nodiscard]] Lanes first_column_step() const {
    return builder_.times(builder_.apply(Op::shift_right, team_.thread(), builder_.integer(5)), steps_);
  }

  void start_combining() const {
    context_.failures.at(FailureOrder::totals, context_.position_of(row_, vector_at(first_step_)));
  }

  /// Reports a failure early. Other threads may loop forever on the placeholder value that it gave, while this thread
  /// waits for them at a barrier.
  void warn_loops() const {
    if (context_.kernel.traits.loops) context_.failures.report();
  }

  void scan_and_filter() {

    ColumnMemory memory(context_);
    const Columns columns(context_, team_, memory);
    const Filters filters(context_, team_, memory);
    pass(Phase::early, [&](Lanes step, Lanes slot) {
      columns.fill(slot);
      filters.fill(step, slot);
    });
    warn_loops();
    start_combining();
    const int block_length = schedule_.team * schedule_.steps * schedule_.lanes;
    const Lanes count =
        builder_.apply(Op::min, builder_.minus(length_, scaled(block_, block_length)), builder_.integer(block_length));
    std::optional<LookBack> look_back;
    if (schedule_.chained) look_back.emplace(context_, team_, row_, block_);
    filters.copy_out(look_back ? &*look_back : nullptr);
    if (!columns.has_scans()) return;
    columns.scan(count, look_back ? &*look_back : nullptr);
    warn_loops();
    pass(Phase::late, [&](Lanes, Lanes slot) { columns.publish(slot); });
  }

  /// Whole steps run without a mask. Where their number is a constant, the assembler starts all their loads at once.
  void pass(Phase phase, const ColumnWork& use_columns) {
    const int step_length = warp_size * schedule_.lanes;
    const Lanes left = builder_.minus(length_, scaled(first_step_, step_length));
    builder_.when(builder_.less(builder_.integer(0), left), [&] {
      const Emitter::Scope scope(emitter_);
      emitter_.hoist(work_of(context_.kernel, phase), inner_indices(context_.kernel));
      narrow_rows(phase, step_length);
      const Lanes whole = builder_.apply(Op::min, divide(builder_, left, builder_.integer(step_length)).first, steps_);
      const auto take_steps = [&](Lanes count, bool is_whole) {
        builder_.for_range(builder_.integer(0), count, 1, [&](Lanes k) { step(phase, k, is_whole, use_columns); });
      };
      if (schedule_.steps != 0) {
        builder_.when(
            builder_.equal(whole, steps_), [&] { take_steps(steps_, true); }, [&] { take_steps(steps_, false); });
        return;
      }
      take_steps(whole, true);
      builder_.when(builder_.less(whole, steps_), [&] { step(phase, whole, /*is_whole=*/false, use_columns); });
    });
  }

  /// Finds the rows that this warp's part lies in, so that its threads search only those.
  void narrow_rows(Phase phase, int step_length) {
    searches_.clear();
    for (const ir::Id row_of : walked_rows_in(context_.kernel, work_of(context_.kernel, phase))) {
      const auto search = context_.kernel.program[row_of].as<ir::RowOf>();
      const Pointer offsets = context_.frame.input(context_.kernel.program[search.offsets]);
      const Lanes end = builder_.apply(Op::min, scaled(builder_.plus(first_step_, steps_), step_length), length_);
      const Lanes position = builder_.select(builder_.equal(team_.lane(), builder_.integer(0)),
                                             scaled(first_step_, step_length), builder_.plus(end, -1));
      const Lanes row = find_row(builder_, offsets, builder_.integer(0), emitter_(search.rows), position);
      const Lanes first = from_lane(builder_, row, builder_.integer(0));
      const Lanes last = from_lane(builder_, row, builder_.integer(1));
      searches_.push_back({.row_of = row_of,
                           .offsets = offsets,
                           .first = first,
                           .count = builder_.plus(builder_.minus(last, first), 1)});
    }
  }

  void step(Phase phase, Lanes k, bool is_whole, const ColumnWork& use_columns) {
    const Lanes position = vector_at(builder_.plus(first_step_, k));
    const FailureOrder order = phase == Phase::early ? FailureOrder::elements : FailureOrder::after_scans;
    std::vector<std::pair<std::size_t, std::vector<Variable>>> pieces;
    for (std::size_t fold = 0; fold < folds_.size(); ++fold) {
      if (folds_[fold].member().phase == phase)
        pieces.emplace_back(fold, variables_for(builder_, folds_[fold].identity()));
    }
    builder_.when(is_whole ? builder_.boolean(true) : builder_.less(position, length_), [&] {
      const Lanes each = builder_.plus(position, builder_.lane_numbers(schedule_.lanes));
      const Emitter::Scope scope(emitter_, is_whole || schedule_.lanes == 1 ? builder_.boolean(true)
                                                                            : builder_.less(each, length_));
      context_.failures.at(order, context_.position_of(row_, position));
      bind_indices(emitter_, inner_indices(context_.kernel), position, /*has_lanes=*/true);
      for (const Search& search : searches_)
        emitter_.bind(search.row_of, find_row(builder_, search.offsets, search.first, search.count, each));
      use_columns(k, vector_at(builder_.plus(first_column_step(), k)));
      by_region(emitter_, context_.kernel.interiors[0], [&] {
        writes_.emit(phase, /*has_whole_warp=*/is_whole && !context_.kernel.interiors[0]);
        std::vector<Total> elements;
        for (const auto& piece : pieces) elements.push_back(folds_[piece.first].element());
        const Emitter::Scope scalars(emitter_, builder_.boolean(true));
        context_.failures.at(order, context_.position_of(row_, builder_.plus(position, schedule_.lanes - 1)));
        for (std::size_t n = 0; n < pieces.size(); ++n)
          set(builder_, pieces[n].second, fold_lanes(folds_[pieces[n].first], elements[n]));
      });
    });

    for (const auto& [fold, piece] : pieces) accumulate(fold, get(builder_, piece));
  }

  [[nodiscard]] Total fold_lanes(const Monoid& fold, const Total& elements) const {
    std::vector<Total> parts;
    for (int lane = 0; lane < schedule_.lanes; ++lane) parts.push_back(lane_of(builder_, elements, lane));
    for (std::size_t gap = 1; gap < parts.size(); gap *= 2) {
      for (std::size_t k = 0; k < parts.size(); k += 2 * gap) parts[k] = fold.combine(parts[k], parts[k + gap]);
    }
    return parts[0];
  }

  /// Where order matters, the warp combines each step, and only its last thread keeps a total.
  void accumulate(std::size_t number, Total piece) {
    const Monoid& fold = folds_[number];
    if (!fold.operation().combiner().is_commutative) {
      start_combining();
      piece = select(builder_, builder_.equal(team_.lane(), builder_.integer(warp_size - 1)),
                     team_.scan_warp(operator_of(fold), piece), fold.identity());
    }
    fold.add(totals_[number], piece);
  }

  const Context& context_;
  Builder& builder_;
  Emitter& emitter_;
  const gpu::Along& schedule_;
  Team team_;
  Writes writes_;
  std::vector<Monoid> folds_;
  Totals totals_;
  std::vector<Search> searches_;
  Lanes row_, block_, has_row_, length_;
  Lanes steps_, first_step_; ///< The steps of this warp, and the first of them.
};

} // namespace

void emit_along(const Context& context) { Along(context).emit(); }

} // namespace espalier::detail::codegen::nvptx
