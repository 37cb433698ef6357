// The kernels of a radix sort. A tile is put in order in shared memory, so that the elements of each digit leave
// together. It counts its digits before it ranks them, so that later tiles can use those counts early.
#include "codegen/nvptx/library_steps.hpp"
#include "codegen/nvptx/look_back.hpp"
#include "codegen/nvptx/primitives.hpp"
#include "codegen/rows.hpp"
#include "codegen/sort_keys.hpp"

#include <algorithm>

namespace espalier::detail::codegen::nvptx {
namespace {

namespace library = gpu::library;
using gpu::block_threads;
using gpu::warp_size;

constexpr int records_at_once = 4;

Pointer source(const StepContext& step, int column) {
  Pointer array = step.array(library::from + column, step.column_type(column));
  array.is_read_only = true;
  return array;
}

Lanes word_of(const StepContext& step, Lanes key) {
  Builder& builder = step.builder;
  return step.schedule.has_floating_keys
             ? floating_word(builder, key)
             : builder.apply(Op::bit_xor, key, builder.convert(step.word(library::mix), key.type));
}

Lanes digit_at(Builder& builder, Lanes word, Lanes shift) {
  const Lanes places =
      builder.apply(Op::bit_and, shift, builder.constant(shift.type, to_bits(width_of(word.type) - 1)));
  const Lanes shifted = builder.apply(Op::shift_right, word, builder.convert(places, word.type));
  return builder.convert(builder.convert(shifted, Type::u8), Type::u32);
}

/// How many keys with each value of the digit come before a tile. Each thread looks after one value.
///
/// A record is one word: a count, and above it two bits of status. The status goes up by one when the tile publishes
/// its own count, and again when it adds those before it. So what the last pass left reads as missing in this one.
class DigitLookBack {
public:
  DigitLookBack(const StepContext& step, Lanes tile, Type type)
      : builder_(step.builder), tile_(tile),
        records_(builder_.advanced(step.array(library::records, type), step.team.thread())),
        unit_(Bits{1} << (width_of(type) - 2)),
        missing_(builder_.times(builder_.convert(step.word(library::passes_done), type), word(2 * unit_))) {}

  void publish(Lanes count, bool is_complete) const {
    const Lanes status = builder_.plus(missing_, word(is_complete ? 2 * unit_ : unit_));
    store_relaxed(builder_, records_, place_of(tile_), builder_.plus(status, without_status(count)));
  }

  /// The first tile publishes only a complete count, so the search never passes it.
  [[nodiscard]] Lanes count_before() const {
    const Variable sum = builder_.variable(word(0));
    const Variable next = builder_.variable(builder_.plus(tile_, -1));
    const auto must_go_on = [&] {
      std::vector<Lanes> seen;
      for (int k = 0; k < records_at_once; ++k) {
        const Lanes tile = builder_.apply(Op::max, builder_.convert(builder_.plus(builder_.get(next), -k), Type::i32),
                                          builder_.constant(Type::i32, 0));
        seen.push_back(
            builder_.minus(load_relaxed(builder_, records_, place_of(builder_.convert(tile, Type::i64))), missing_));
      }
      builder_.when(builder_.less(seen[0], word(unit_)), [&] { pause(builder_, builder_.integer(32)); });
      Lanes is_wanted = builder_.boolean(true);
      Lanes is_done = builder_.boolean(false);
      for (const Lanes record : seen) {
        const Lanes takes = builder_.both(is_wanted, builder_.apply(Op::less_equal, word(unit_), record));
        const Lanes is_partial = builder_.less(record, word(2 * unit_));
        builder_.set(sum, builder_.plus(builder_.get(sum), builder_.select(takes, record, word(0))));
        builder_.set(next, builder_.minus(builder_.get(next), builder_.convert(takes, Type::i64)));
        is_done = builder_.select(takes, builder_.apply(Op::bit_not, is_partial), is_done);
        is_wanted = builder_.both(takes, is_partial);
      }
      return builder_.apply(Op::bit_not, is_done);
    };
    builder_.loop(must_go_on, [] {});
    return without_status(builder_.get(sum));
  }

private:
  [[nodiscard]] Lanes word(Bits value) const { return builder_.constant(records_.type, value); }
  [[nodiscard]] Lanes place_of(Lanes tile) const { return builder_.times(tile, builder_.integer(block_threads)); }
  [[nodiscard]] Lanes without_status(Lanes record) const {
    return builder_.apply(Op::bit_and, record, word(unit_ - 1));
  }

  Builder& builder_;
  Lanes tile_;
  Pointer records_;
  Bits unit_; ///< The lowest bit of the status.
  Lanes missing_;
};

class TileMover {
public:
  explicit TileMover(const StepContext& step)
      : step_(step), builder_(step.builder), team_(step.team), items_(step.schedule.items),
        index_(step.schedule.is_wide ? Type::u64 : Type::u32),
        counters_(shared_array(builder_, Type::u32, warps * block_threads)),
        offsets_(shared_array(builder_, index_, block_threads)),
        stage_(
            shared_array(builder_, integer_type(std::ranges::max(step.schedule.column_bytes), false), tile_length())) {
    require_resident_blocks(builder_, 3);
    for (int warp = 0; warp < warps; ++warp) builder_.store(counters_, own_counter(warp), small(0));
    tile_ = take_ticket(builder_,
                        builder_.advanced(step.array(library::totals, Type::u64), builder_.integer(block_threads)));
    first_ = builder_.times(tile_, builder_.integer(tile_length()));
    size_ = builder_.convert(
        builder_.apply(Op::min, builder_.minus(step.word(library::count), first_), builder_.integer(tile_length())),
        Type::u32);
    warps_counters_ = builder_.advanced(counters_, builder_.times(team_.warp(), builder_.integer(block_threads)));
  }

  void emit() {
    // What is beyond the end has the highest digit, and so goes last.
    const std::vector<Lanes> keys = load(0, builder_.apply(Op::bit_not, step_.word(library::mix)));
    for (const Lanes key : keys) builder_.fetch_and(Op::add, warps_counters_, index(digit_of(key)), small(1));
    barrier(builder_);
    const DigitLookBack look_back(step_, tile_, index_);
    const auto [start, count] = place_digits(look_back);
    barrier(builder_);
    // The assembler must not see that the shift repeats. It then recomputes each digit instead of holding a register.
    shift_ = from_lane(builder_, shift_, team_.lane());
    std::vector<Lanes> slots;
    for (const Lanes key : keys) {
      slots.push_back(claim_slot(digit_of(key)));
      builder_.store(stage_, slots.back(), key);
    }
    const Lanes before = first_place(look_back);
    look_back.publish(builder_.plus(before, count), /*is_complete=*/true);
    builder_.store(offsets_, team_.thread(), builder_.minus(before, start));
    barrier(builder_);
    write_columns(slots);
  }

private:
  [[nodiscard]] int tile_length() const { return block_threads * items_; }
  [[nodiscard]] Lanes small(int value) const { return builder_.constant(Type::u32, to_bits(value)); }
  [[nodiscard]] Lanes index(Lanes value) const { return builder_.convert(value, Type::i64); }
  [[nodiscard]] Lanes own_counter(int warp) const {
    return builder_.plus(team_.thread(), std::int64_t{warp} * block_threads);
  }
  [[nodiscard]] Lanes digit_of(Lanes key) const {
    if (step_.schedule.has_floating_keys) return digit_at(builder_, word_of(step_, key), shift_);
    return builder_.apply(Op::bit_xor, digit_at(builder_, key, shift_), flipped_bits_);
  }

  /// Emits `body` for a whole tile, and for the last. It gets a function that tells whether a slot holds an element.
  void for_any_size(const std::function<void(const std::function<Lanes(Lanes)>&)>& body) const {
    builder_.when(
        builder_.equal(size_, small(tile_length())), [&] { body([&](Lanes) { return builder_.boolean(true); }); },
        [&] { body([&](Lanes slot) { return builder_.less(builder_.convert(slot, Type::u32), size_); }); });
  }

  /// Each warp takes one part of the tile, and its lanes take neighbors.
  [[nodiscard]] std::vector<Lanes> load(int column, Lanes padding) const {
    const Type type = step_.column_type(column);
    const std::vector<Variable> values =
        variables_for(builder_, Total(to_bits(items_), builder_.convert(padding, type)));
    const Lanes own =
        builder_.plus(builder_.times(team_.warp(), builder_.integer(std::int64_t{warp_size} * items_)), team_.lane());
    const auto slot = [&](std::size_t item) { return builder_.plus(own, static_cast<std::int64_t>(item) * warp_size); };
    const auto read = [&] {
      for_any_size([&](const auto& exists) {
        for (std::size_t item = 0; item < values.size(); ++item) {
          builder_.when(exists(slot(item)), [&] {
            builder_.set(values[item], builder_.load(source(step_, column), builder_.plus(first_, slot(item))));
          });
        }
      });
    };
    builder_.when(column == 1 ? builder_.convert(step_.word(library::from + 1), Type::boolean) : builder_.boolean(true),
                  read, [&] {
                    for (std::size_t item = 0; item < values.size(); ++item)
                      builder_.set(values[item], builder_.convert(builder_.plus(first_, slot(item)), type));
                  });
    return get(builder_, values);
  }

  /// Converts the counters to the first slots of each warp's keys. Gives the first slot and the number of the keys that
  /// have this thread's value.
  [[nodiscard]] std::pair<Lanes, Lanes> place_digits(const DigitLookBack& look_back) const {
    std::vector<Lanes> before;
    Lanes count = small(0);
    for (int warp = 0; warp < warps; ++warp) {
      before.push_back(count);
      count = builder_.plus(count, builder_.load(counters_, own_counter(warp)));
    }
    builder_.when(builder_.convert(tile_, Type::boolean),
                  [&] { look_back.publish(builder_.convert(count, index_), /*is_complete=*/false); });
    const Lanes start = team_.scan(counting(builder_, Type::u32), {count}).before[0];
    for (int warp = 0; warp < warps; ++warp)
      builder_.store(counters_, own_counter(warp), builder_.plus(start, before[to_bits(warp)]));
    return {builder_.convert(start, index_), builder_.convert(count, index_)};
  }

  /// Of the lanes that have the same digit, the last claims slots for all.
  [[nodiscard]] Lanes claim_slot(Lanes digit) const {
    const Lanes peers = lanes_alike(builder_, digit);
    const Lanes rank = builder_.apply(Op::popcount, builder_.apply(Op::bit_and, peers, earlier_lanes(builder_)));
    const Lanes last = builder_.minus(small(warp_size - 1), builder_.apply(Op::leading_zeros, peers));
    const Variable first = builder_.variable(rank);
    builder_.when(builder_.equal(last, builder_.convert(team_.lane(), Type::u32)), [&] {
      builder_.set(first, builder_.fetch_and(Op::add, warps_counters_, index(digit), builder_.plus(rank, small(1))));
    });
    return index(builder_.plus(from_lane(builder_, builder_.get(first), last), rank));
  }

  /// Where the tile's first key with this thread's value goes.
  [[nodiscard]] Lanes first_place(const DigitLookBack& look_back) const {
    const Variable place = builder_.variable(builder_.constant(index_, 0));
    builder_.when(
        builder_.convert(tile_, Type::boolean), [&] { builder_.set(place, look_back.count_before()); },
        [&] {
          const Lanes total = builder_.convert(builder_.load(step_.array(library::totals), team_.thread()), index_);
          builder_.set(place, team_.scan(counting(builder_, index_), {total}).before[0]);
        });
    return builder_.get(place);
  }

  /// The keys are in the stage already, and the other columns follow them through it.
  void write_columns(const std::vector<Lanes>& slots) const {
    const std::vector<Variable> places = variables_for(builder_, Total(to_bits(items_), builder_.constant(index_, 0)));
    for (int column = 0; column < 3 && step_.schedule.column_bytes.at(to_bits(column)) != 0; ++column) {
      if (column > 0) {
        const std::vector<Lanes> values = load(column, small(0));
        barrier(builder_);
        for (std::size_t k = 0; k < slots.size(); ++k) builder_.store(stage_, slots[k], values[k]);
        barrier(builder_);
      }
      for_any_size([&](const auto& exists) {
        for (std::int64_t item = 0; const Variable& place : places) {
          const Lanes slot = builder_.plus(team_.thread(), item++ * block_threads);
          const Lanes value = builder_.convert(builder_.load(stage_, slot), step_.column_type(column));
          if (column == 0)
            builder_.set(
                place, builder_.plus(builder_.load(offsets_, index(digit_of(value))), builder_.convert(slot, index_)));
          builder_.store(step_.array(library::to + column, value.type), index(builder_.get(place)), value,
                         exists(slot));
        }
      });
    }
  }

  const StepContext& step_;
  Builder& builder_;
  const Team& team_;
  int items_;
  Type index_;
  Pointer counters_, offsets_, stage_;
  Pointer warps_counters_;
  Lanes tile_, first_, size_;
  Lanes shift_ = builder_.convert(step_.word(library::shift), Type::u32);
  Lanes flipped_bits_ = digit_at(builder_, builder_.convert(step_.word(library::mix), step_.column_type(0)), shift_);
};

} // namespace

void emit_label(const StepContext& step) {
  Builder& builder = step.builder;
  step.each_position([&](Lanes position) {
    const Lanes row =
        find_row(builder, step.array(library::offsets), builder.integer(0), step.word(library::rows), position);
    builder.store(step.array(library::to, step.column_type(0)), position, row);
  });
}

void emit_count_digits(const StepContext& step) {
  constexpr std::int64_t round_length = std::int64_t{block_threads} * gpu::counted_at_once;
  Builder& builder = step.builder;
  const std::int64_t digits = step.schedule.column_bytes[0];
  const Lanes thread = step.team.thread();
  const Pointer counters = shared_array(builder, Type::u32, static_cast<int>(digits) * block_threads);
  for (std::int64_t digit = 0; digit < digits; ++digit)
    builder.store(counters, builder.plus(thread, digit * block_threads), builder.constant(Type::u32, 0));
  barrier(builder);
  const auto count_from = [&](Lanes first, int items) {
    std::vector<Lanes> words;
    for (std::int64_t item = 0; item < items; ++item)
      words.push_back(word_of(step, builder.load(source(step, 0), builder.plus(first, item * block_threads))));
    for (const Lanes word : words) {
      for (std::int64_t digit = 0; digit < digits; ++digit) {
        const Lanes value = digit_at(builder, word, builder.integer(digit * gpu::digit_bits));
        builder.fetch_and(Op::add, counters, builder.plus(builder.convert(value, Type::i64), digit * block_threads),
                          builder.constant(Type::u32, 1));
      }
    }
  };
  const Lanes whole = builder.apply(Op::bit_and, step.end, builder.integer(-round_length));
  builder.for_range(builder.plus(step.begin, thread), whole, round_length,
                    [&](Lanes first) { count_from(first, gpu::counted_at_once); });
  builder.for_range(builder.plus(whole, thread), step.end, block_threads, [&](Lanes first) { count_from(first, 1); });
  barrier(builder);
  for (std::int64_t digit = 0; digit < digits; ++digit) {
    const Lanes count = builder.load(counters, builder.plus(thread, digit * block_threads));
    builder.when(builder.convert(count, Type::boolean), [&] {
      builder.fetch_and(Op::add, step.array(library::totals, Type::u64),
                        builder.plus(thread, digit * gpu::tally_stride), builder.convert(count, Type::u64));
    });
  }
}

void emit_move(const StepContext& step) { TileMover(step).emit(); }

} // namespace espalier::detail::codegen::nvptx
