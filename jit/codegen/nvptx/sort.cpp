// The kernels of a radix sort. A tile is ranked by warps and put in order in shared memory, so that the elements of
// each digit leave together.
#include "codegen/nvptx/library_steps.hpp"
#include "codegen/nvptx/primitives.hpp"
#include "codegen/rows.hpp"

#include <algorithm>

namespace espalier::detail::codegen::nvptx {
namespace {

namespace library = gpu::library;
using gpu::block_threads;
using gpu::sort_items;
using gpu::warp_size;

constexpr int tile_length = block_threads * sort_items;

Pointer source(const StepContext& step, int column) {
  Pointer array = step.array(library::from + column, step.column_type(column));
  array.is_read_only = true;
  return array;
}

Lanes digit_of(const StepContext& step, Lanes key) {
  Builder& builder = step.builder;
  const Lanes ordered = builder.apply(Op::bit_xor, key, builder.convert(step.word(library::mix), key.type));
  const Lanes shifted = builder.apply(Op::shift_right, ordered, builder.convert(step.word(library::shift), key.type));
  return builder.convert(builder.convert(shifted, Type::u8), Type::i64);
}

class Mover {
public:
  explicit Mover(const StepContext& step)
      : step_(step), builder_(step.builder), team_(step.team),
        counters_(shared_array(builder_, Type::u32, warps * block_threads)),
        offsets_(shared_array(builder_, Type::i64, block_threads)),
        stage_(shared_array(builder_, integer_type(std::ranges::max(step.schedule.column_bytes), false), tile_length)),
        next_place_(builder_.variable(first_place())) {}

  void move_tile(Lanes first) {
    for (int warp = 0; warp < warps; ++warp)
      builder_.store(counters_, counter(builder_.integer(warp), team_.thread()), builder_.constant(Type::u32, 0));
    barrier(builder_);
    const std::vector<Lanes> keys = load(0, first);
    std::vector<Lanes> own_counters;
    std::vector<Lanes> slots;
    for (int item = 0; item < sort_items; ++item) {
      // What is beyond the end goes last.
      const Lanes exists = builder_.less(position(first, item), step_.end);
      const Lanes digit =
          builder_.select(exists, digit_of(step_, keys[to_bits(item)]), builder_.integer(block_threads - 1));
      own_counters.push_back(counter(team_.warp(), digit));
      slots.push_back(rank_in_warp(digit, own_counters.back()));
    }
    barrier(builder_);
    place_digits();
    barrier(builder_);
    for (std::size_t k = 0; k < slots.size(); ++k)
      slots[k] = builder_.convert(builder_.plus(slots[k], builder_.load(counters_, own_counters[k])), Type::i64);

    std::vector<Lanes> places;
    for (int column = 0; column < 3 && step_.schedule.column_bytes.at(to_bits(column)) != 0; ++column) {
      const std::vector<Lanes> values = column == 0 ? keys : load(column, first);
      for (std::size_t k = 0; k < slots.size(); ++k) builder_.store(stage_, slots[k], values[k]);
      barrier(builder_);
      for (int item = 0; item < sort_items; ++item) {
        const Lanes slot = builder_.plus(team_.thread(), std::int64_t{item} * block_threads);
        const Lanes value = builder_.convert(builder_.load(stage_, slot), step_.column_type(column));
        if (column == 0) places.push_back(builder_.plus(builder_.load(offsets_, digit_of(step_, value)), slot));
        builder_.store(step_.array(library::to + column, value.type), places[to_bits(item)], value,
                       builder_.less(builder_.plus(first, slot), step_.end));
      }
      barrier(builder_);
    }
  }

private:
  [[nodiscard]] Lanes counter(Lanes warp, Lanes digit) const { return step_.count_place(warp, digit); }

  [[nodiscard]] Lanes position(Lanes first, int item) const {
    const Lanes own = builder_.plus(
        builder_.times(team_.warp(), builder_.integer(std::int64_t{warp_size} * sort_items)), team_.lane());
    return builder_.plus(builder_.plus(first, own), std::int64_t{item} * warp_size);
  }

  [[nodiscard]] std::vector<Lanes> load(int column, Lanes first) const {
    std::vector<Lanes> values;
    for (int item = 0; item < sort_items; ++item)
      values.push_back(builder_.load(source(step_, column),
                                     builder_.apply(Op::min, position(first, item), builder_.plus(step_.end, -1))));
    return values;
  }

  /// Where this thread block's first element of this thread's digit goes.
  [[nodiscard]] Lanes first_place() const {
    const Pointer counts = step_.array(library::counts);
    const Variable before = builder_.variable(builder_.integer(0));
    const Variable total = builder_.variable(builder_.integer(0));
    const auto read_sums = [&] {
      builder_.set(before, builder_.load(counts, counter(team_.number(), team_.thread())));
      builder_.set(total, builder_.load(step_.array(library::totals), team_.thread()));
    };
    builder_.when(builder_.convert(step_.word(library::totals), Type::boolean), read_sums, [&] {
      builder_.for_range(builder_.integer(0), step_.word(library::grid), 1, [&](Lanes block) {
        builder_.set(before,
                     builder_.select(builder_.equal(block, team_.number()), builder_.get(total), builder_.get(before)));
        builder_.set(total, builder_.plus(builder_.get(total), builder_.load(counts, counter(block, team_.thread()))));
      });
    });
    const Lanes lower = team_.scan(counting(builder_, Type::i64), {builder_.get(total)}).before[0];
    return builder_.plus(builder_.get(before), lower);
  }

  /// How many elements of the warp's part come before this one and have its digit.
  [[nodiscard]] Lanes rank_in_warp(Lanes digit, Lanes own_counter) const {
    const Lanes one = builder_.constant(Type::u32, 1);
    const Lanes peers = lanes_alike(builder_, digit);
    const Lanes lower =
        builder_.minus(builder_.apply(Op::shift_left, one, builder_.convert(team_.lane(), Type::u32)), one);
    const Lanes earlier = builder_.apply(Op::popcount, builder_.apply(Op::bit_and, peers, lower));
    const Variable before = builder_.variable(earlier);
    builder_.when(builder_.less(earlier, one), [&] {
      builder_.set(before, builder_.fetch_and(Op::add, counters_, own_counter, builder_.apply(Op::popcount, peers)));
    });
    return builder_.plus(from_lane(builder_, builder_.get(before), builder_.apply(Op::trailing_zeros, peers)), earlier);
  }

  /// Converts the counters to slots of the tile, and finds for each digit the distance from its slots to its places in
  /// the output.
  void place_digits() const {
    std::vector<Lanes> before;
    Lanes total = builder_.constant(Type::u32, 0);
    for (int warp = 0; warp < warps; ++warp) {
      before.push_back(total);
      total = builder_.plus(total, builder_.load(counters_, counter(builder_.integer(warp), team_.thread())));
    }
    const Lanes start = team_.scan(counting(builder_, Type::u32), {total}).before[0];
    for (int warp = 0; warp < warps; ++warp)
      builder_.store(counters_, counter(builder_.integer(warp), team_.thread()),
                     builder_.plus(start, before[to_bits(warp)]));
    builder_.store(offsets_, team_.thread(),
                   builder_.minus(builder_.get(next_place_), builder_.convert(start, Type::i64)));
    builder_.set(next_place_, builder_.plus(builder_.get(next_place_), builder_.convert(total, Type::i64)));
  }

  const StepContext& step_;
  Builder& builder_;
  const Team& team_;
  Pointer counters_, offsets_, stage_;
  Variable next_place_;
};

} // namespace

void emit_label(const StepContext& step) {
  Builder& builder = step.builder;
  step.each_position([&](Lanes position) {
    builder.store(step.array(library::to), position, position, builder.convert(step.word(library::to), Type::boolean));
    builder.when(builder.convert(step.word(library::to + 1), Type::boolean), [&] {
      const Lanes row =
          find_row(builder, step.array(library::offsets), builder.integer(0), step.word(library::rows), position);
      builder.store(step.array(library::to + 1, step.column_type(0)), position, row);
    });
  });
}

void emit_count_digits(const StepContext& step) {
  Builder& builder = step.builder;
  const Lanes thread = step.team.thread();
  const Pointer counters = shared_array(builder, Type::u32, block_threads);
  builder.store(counters, thread, builder.constant(Type::u32, 0));
  barrier(builder);
  // All of a thread's loads are in flight at once.
  builder.for_range(builder.plus(step.begin, thread), step.end, tile_length, [&](Lanes first) {
    std::vector<Lanes> keys;
    const auto position = [&](std::size_t item) {
      return builder.plus(first, static_cast<std::int64_t>(item) * block_threads);
    };
    while (keys.size() < sort_items)
      keys.push_back(
          builder.load(source(step, 0), builder.apply(Op::min, position(keys.size()), builder.plus(step.end, -1))));
    for (std::size_t item = 0; item < keys.size(); ++item)
      builder.fetch_and(Op::add, counters, digit_of(step, keys[item]),
                        builder.convert(builder.less(position(item), step.end), Type::u32));
  });
  barrier(builder);
  builder.store(step.array(library::counts), step.count_place(step.team.number(), thread),
                builder.load(counters, thread));
}

void emit_move(const StepContext& step) {
  Mover mover(step);
  step.builder.for_range(step.begin, step.end, tile_length, [&](Lanes first) { mover.move_tile(first); });
}

} // namespace espalier::detail::codegen::nvptx
