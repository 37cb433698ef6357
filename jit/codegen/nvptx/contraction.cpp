// A thread block takes a square tile of a contraction's totals. It computes the operands of a few summed positions at a
// time into shared memory, and each thread then adds their products to its own totals, which stay in registers. The
// next operands are loaded before that, so that the arithmetic hides the wait for memory.
#include "codegen/contraction.hpp"

#include "codegen/nvptx/primitives.hpp"
#include "codegen/nvptx/skeletons.hpp"

namespace espalier::detail::codegen::nvptx {
namespace {

constexpr int steps_at_once = 8;
// A thread's totals are runs of this many neighbors, which it loads from shared memory as one vector.
constexpr int run_length = 4;
constexpr int threads_per_side = gpu::Contraction::threads_per_side;

class ContractionTile {
public:
  explicit ContractionTile(const Context& context)
      : context_(context), builder_(context.builder), emitter_(context.emitter),
        schedule_(std::get<gpu::Contraction>(context.schedule)), step_(emitter_), parts_(step_.parts()),
        thread_(thread_number(builder_)) {
    if (schedule_.side > run_length) require_resident_blocks(builder_, 2);
    Lanes rest = thread_block_number(builder_);
    std::tie(rest, block_) = divide(builder_, rest, context.frame.header(frame::blocks));
    const auto [line, column] = divide(builder_, thread_, builder_.integer(threads_per_side));
    columns_ = side_for(parts_.columns, rest, column, /*lies_along_summed=*/false);
    rows_ = side_for(parts_.rows, rest, line, /*lies_along_summed=*/true);
    bind_indices(emitter_, parts_.batch, rest);
  }

  void emit() {
    step_.hoist();
    for (int k = 0; k < schedule_.side * schedule_.side; ++k)
      totals_.push_back(variables_for(builder_, step_.identity()));
    const LaneRange summed = wanted_positions();
    const Variable first = builder_.variable(summed.begin);
    const auto fetch_both = [&](std::optional<Lanes> end) {
      fetch(rows_, columns_, builder_.get(first), end);
      fetch(columns_, rows_, builder_.get(first), end);
    };
    const auto has_left = [&](std::int64_t steps) {
      return builder_.apply(Op::less_equal, builder_.plus(builder_.get(first), steps), summed.end);
    };
    const auto fetch_any_left = [&] { builder_.when(has_left(1), [&] { fetch_both(summed.end); }); };
    const auto round = [&](Lanes count, const Builder::Block& fetch_next) {
      const Lanes is_first = builder_.equal(builder_.get(first), summed.begin);
      share(rows_);
      share(columns_);
      barrier(builder_);
      builder_.set(first, builder_.plus(builder_.get(first), steps_at_once));
      fetch_next();
      add_products(is_first, count);
      barrier(builder_);
    };
    fetch_any_left();
    // Whole rounds need no test for the end, and the assembler unrolls them.
    if (step_.has_identity()) {
      builder_.loop([&] { return has_left(2 * std::int64_t{steps_at_once}); },
                    [&] { round(builder_.integer(steps_at_once), [&] { fetch_both(std::nullopt); }); });
    }
    builder_.loop([&] { return has_left(1); },
                  [&] {
                    round(builder_.apply(Op::min, builder_.minus(summed.end, builder_.get(first)),
                                         builder_.integer(steps_at_once)),
                          fetch_any_left);
                  });
    deliver_all();
  }

private:
  struct Side {
    const ir::ContractionSide* parts = nullptr;
    LaneRange range; ///< The tile's positions.
    Lanes own;       ///< This thread's number along this side.
    bool lies_along_summed = false;
    std::vector<Pointer> shared = {};
    Totals fetched = {}; ///< The operands that this thread has loaded for the next round.
  };

  // With a little more than the side in each line, the threads that write a column use different banks.
  [[nodiscard]] int line_length() const { return schedule_.tile_side() + run_length; }

  [[nodiscard]] Lanes start_of_line(Lanes step) const { return builder_.times(step, builder_.integer(line_length())); }

  /// Takes this side's tile from the thread block's number, and leaves the rest of that.
  Side side_for(const ir::ContractionSide& parts, Lanes& number, Lanes own, bool lies_along_summed) {
    Lanes size = builder_.integer(1);
    for (const ir::Id index : parts.indices) size = builder_.times(size, emitter_.extent_of(index));
    const Lanes length = builder_.integer(schedule_.tile_side());
    Lanes tile;
    std::tie(number, tile) =
        divide(builder_, number, divide(builder_, builder_.plus(size, schedule_.tile_side() - 1), length).first);
    const Lanes begin = builder_.times(tile, length);
    Side side{.parts = &parts,
              .range = {begin, builder_.apply(Op::min, builder_.plus(begin, length), size)},
              .own = own,
              .lies_along_summed = step_.lies_along_summed(parts, lies_along_summed)};
    Total zeros;
    for (const Type type : step_.types_of(parts.operands)) {
      side.shared.push_back(shared_array(builder_, type, steps_at_once * line_length()));
      zeros.push_back(builder_.constant(type, 0));
    }
    for (int k = 0; k < steps_at_once * schedule_.tile_side(); k += gpu::block_threads)
      side.fetched.push_back(variables_for(builder_, zeros));
    return side;
  }

  /// The step and the position within the tile of the `k`th operand that this thread fetches. Neighboring threads take
  /// neighbors in memory.
  std::pair<Lanes, Lanes> fetched_place(const Side& side, int k) {
    const Lanes number = builder_.plus(thread_, std::int64_t{k} * gpu::block_threads);
    if (!side.lies_along_summed) return divide(builder_, number, builder_.integer(schedule_.tile_side()));
    const auto [position, step] = divide(builder_, number, builder_.integer(steps_at_once));
    return {step, position};
  }

  // Beyond an edge, it reads the edge again. Without branches, all of a thread's loads are in flight at once.
  void fetch(const Side& side, const Side& other, Lanes first, std::optional<Lanes> end) {
    for (int k = 0; const std::vector<Variable>& operands : side.fetched) {
      const Emitter::Scope scope(emitter_);
      const auto [step, position] = fetched_place(side, k++);
      Lanes summed = builder_.plus(first, step);
      if (end) summed = builder_.apply(Op::min, summed, builder_.plus(*end, -1));
      const Lanes own =
          builder_.apply(Op::min, builder_.plus(side.range.begin, position), builder_.plus(side.range.end, -1));
      bind_indices(emitter_, parts_.summed, summed);
      bind_indices(emitter_, side.parts->indices, own);
      context_.failures.at(FailureOrder::elements, context_.position_of(own, summed));
      set(builder_, operands, step_.operands(*side.parts, other.range));
    }
  }

  void share(const Side& side) {
    for (int k = 0; const std::vector<Variable>& operands : side.fetched) {
      const auto [step, position] = fetched_place(side, k++);
      const Lanes place = builder_.plus(start_of_line(step), position);
      for (std::size_t n = 0; n < operands.size(); ++n)
        builder_.store(side.shared[n], place, builder_.get(operands[n]));
    }
  }

  /// The position within the tile of this thread's `k`th total along one side.
  Lanes owned(const Side& side, Lanes k) {
    const auto [run, within] = divide(builder_, k, builder_.integer(run_length));
    const Lanes number = builder_.plus(builder_.times(run, builder_.integer(threads_per_side)), side.own);
    return builder_.plus(builder_.times(number, builder_.integer(run_length)), within);
  }

  /// The operands of each of this thread's positions along one side.
  std::vector<Total> load_operands(const Side& side, Lanes step) {
    std::vector<Total> operands(to_bits(schedule_.side));
    for (int first = 0; first < schedule_.side; first += run_length) {
      const Lanes place = builder_.plus(start_of_line(step), owned(side, builder_.integer(first)));
      for (const Pointer part : side.shared) {
        const Lanes run = builder_.load(part, place, run_length);
        for (int k = 0; k < run_length; ++k)
          operands[to_bits(first + k)].push_back(builder_.lane(run, builder_.integer(k)));
      }
    }
    return operands;
  }

  void add_products(Lanes is_first_round, Lanes count) {
    const auto add = [&](Lanes step, bool is_first) {
      const std::vector<Total> columns = load_operands(columns_, step);
      for (std::size_t k = 0; const Total& row : load_operands(rows_, step)) {
        for (const Total& column : columns) {
          const std::vector<Variable>& total = totals_[k++];
          set(builder_, total, step_.product(row, column, is_first ? Total{} : get(builder_, total)));
        }
      }
    };
    const Lanes starts = step_.has_identity() ? builder_.boolean(false) : is_first_round;
    builder_.when(starts, [&] { add(builder_.integer(0), /*is_first=*/true); });
    builder_.for_range(builder_.convert(starts, Type::i64), count, 1,
                       [&](Lanes step) { add(step, /*is_first=*/false); });
  }

  /// Calls `body` with the number of each of this thread's totals that exists, and binds its outer indices.
  void for_each_total(const std::function<void(Lanes)>& body) {
    builder_.for_range(builder_.integer(0), builder_.integer(std::ssize(totals_)), 1, [&](Lanes number) {
      const auto [line, within] = divide(builder_, number, builder_.integer(schedule_.side));
      const Lanes row = builder_.plus(rows_.range.begin, owned(rows_, line));
      const Lanes column = builder_.plus(columns_.range.begin, owned(columns_, within));
      builder_.when(builder_.both(builder_.less(row, rows_.range.end), builder_.less(column, columns_.range.end)), [&] {
        const Emitter::Scope scope(emitter_);
        bind_indices(emitter_, parts_.rows.indices, row);
        bind_indices(emitter_, parts_.columns.indices, column);
        body(number);
      });
    });
  }

  /// The summed positions of this block that any total of the tile wants.
  LaneRange wanted_positions() {
    const Lanes steps = context_.frame.header(gpu::word::steps);
    const Lanes begin = builder_.times(block_, steps);
    const Lanes end = builder_.apply(Op::min, builder_.plus(begin, steps), context_.frame.header(gpu::word::length));
    const std::optional<ir::WantedRange>& wanted = context_.kernel.wanted;
    if (!wanted || !step_.has_identity()) return {begin, end};
    const auto over_tile = [&](Op op, Lanes start, ir::Id edge) {
      const Variable known = builder_.variable(start);
      for_each_total([&](Lanes) { builder_.set(known, builder_.apply(op, builder_.get(known), emitter_(edge))); });
      const Pointer all = shared_array(builder_, Type::i64, gpu::block_threads);
      builder_.store(all, thread_, builder_.get(known));
      barrier(builder_);
      builder_.for_range(builder_.integer(0), builder_.integer(gpu::block_threads), 1, [&](Lanes thread) {
        builder_.set(known, builder_.apply(op, builder_.get(known), builder_.load(all, thread)));
      });
      return builder_.get(known);
    };
    return {builder_.apply(Op::max, begin, over_tile(Op::min, end, wanted->begin)),
            builder_.apply(Op::min, end, over_tile(Op::max, begin, wanted->end))};
  }

  // The totals go through local memory, so that the work that follows the fold is emitted once and not for each of
  // them.
  void deliver_all() {
    std::vector<Pointer> fields;
    for (std::size_t field = 0; field < totals_[0].size(); ++field) {
      fields.push_back(builder_.scratch(totals_[0][field].type, static_cast<int>(totals_.size())));
      for (int k = 0; const std::vector<Variable>& total : totals_)
        builder_.store(fields.back(), builder_.integer(k++), builder_.get(total[field]));
    }
    for_each_total([&](Lanes number) {
      Total total;
      for (const Pointer field : fields) total.push_back(builder_.load(field, number));
      deliver(context_, {step_.monoid()}, {step_.lift(total)},
              emitter_(step_.monoid().operation().output_position.value()), block_);
    });
  }

  const Context& context_;
  Builder& builder_;
  Emitter& emitter_;
  gpu::Contraction schedule_;
  ContractionStep step_;
  const ir::Contraction& parts_;
  Lanes thread_, block_;
  Side rows_, columns_;
  Totals totals_;
};

} // namespace

void emit_contraction(const Context& context) { ContractionTile(context).emit(); }

} // namespace espalier::detail::codegen::nvptx
