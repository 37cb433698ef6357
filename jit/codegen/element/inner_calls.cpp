// Emits a sort, a search for nearest smaller values or a dictionary encoding inside one element. The code is generated
// rather than precompiled, so that a GPU has it too.
#include "codegen/element/element.hpp"
#include "codegen/sort_keys.hpp"
#include "codegen/total.hpp"
#include "library_kernels.hpp"

namespace espalier::detail::codegen {
namespace {

class InnerCallEmitter {
public:
  InnerCallEmitter(Element& element, const ir::LibraryCall& call)
      : element_(element), builder_(element.builder), call_(call), keys_(element.array(arrays_of(call)[0])),
        count_(element.emitter(call.count)), zero_(builder_.integer(0)) {}

  void sort(const std::vector<Pointer>& results) {
    if (is_floating(keys_.type)) replace_keys_by_words();
    const Pointer order = element_.arena.allocate(Type::i64, count_);
    const Variable sorted = builder_.variable(address_of(builder_, order));
    const std::int64_t most_counted = 24 + (48 * inner_lanes(builder_) / size_of(keys_.type));
    builder_.when(
        builder_.less(count_, builder_.integer(most_counted)), [&] { order_by_counting(order); },
        [&] { builder_.set(sorted, order_by_digits(order)); });
    const ir::Ids arrays = arrays_of(call_);
    for_each_key([&](Lanes k) {
      const Lanes from = builder_.load(builder_.pointer(builder_.get(sorted), Type::i64), k);
      for (std::size_t field = 0; field < results.size(); ++field)
        builder_.store(results[field], k,
                       field < arrays.size() ? builder_.load(element_.emitter.array(arrays[field]), from) : from);
    });
  }

  // If a candidate is not smaller, neither is anything between it and its own answer. So the jumps add up to O(n).
  void nearest(Pointer result) {
    const auto& search = call_.as<ir::Nearest>();
    for_each_key([&](Lanes step) {
      const Lanes k = search.from_right ? builder_.minus(builder_.plus(count_, -1), step) : step;
      const Variable candidate = builder_.variable(builder_.plus(k, search.from_right ? 1 : -1));
      const auto is_too_large = [&] {
        const Lanes exists = builder_.apply(Op::inside, builder_.get(candidate), count_);
        const Lanes other = builder_.load(keys_, builder_.get(candidate), 1, exists);
        return builder_.both(
            exists, builder_.apply(search.or_equal ? Op::less : Op::less_equal, builder_.load(keys_, k), other));
      };
      builder_.loop(is_too_large, [&] {
        builder_.set(candidate, builder_.convert(builder_.load(result, builder_.get(candidate)), Type::i64));
      });
      builder_.store(result, k, builder_.convert(builder_.get(candidate), result.type));
    });
  }

  /// Uses a hash table with linear probing, whose slots hold a code plus 1. Its own address seeds the hash.
  Lanes encode(Pointer codes, Pointer firsts) {
    const Lanes shift = builder_.apply(Op::leading_zeros, builder_.plus(builder_.plus(count_, count_), 1));
    const Lanes slots =
        builder_.apply(Op::shift_left, builder_.integer(1), builder_.minus(builder_.integer(64), shift));
    const Pointer table = element_.arena.allocate(Type::u32, slots);
    builder_.for_range(zero_, slots, 1,
                       [&](Lanes slot) { builder_.store(table, slot, builder_.constant(Type::u32, 0)); });
    const Variable distinct = builder_.variable(zero_);
    for_each_key([&](Lanes k) {
      const Lanes key = builder_.load(keys_, k);
      const Variable slot = builder_.variable(top_of_hash(key, address_of(builder_, table), shift));
      const auto code = [&] {
        return builder_.plus(builder_.convert(builder_.load(table, builder_.get(slot)), Type::i64), -1);
      };
      const auto is_other = [&] {
        const Lanes is_full = builder_.apply(Op::less_equal, zero_, code());
        const Lanes first = builder_.select(is_full, builder_.load(firsts, code(), 1, is_full), k);
        return builder_.apply(Op::not_equal, builder_.load(keys_, first), key);
      };
      builder_.loop(is_other, [&] {
        builder_.set(slot, builder_.apply(Op::bit_and, builder_.plus(builder_.get(slot), 1), builder_.plus(slots, -1)));
      });
      builder_.when(builder_.less(code(), zero_), [&] {
        builder_.store(firsts, builder_.get(distinct), k);
        builder_.set(distinct, builder_.plus(builder_.get(distinct), 1));
        builder_.store(table, builder_.get(slot), builder_.convert(builder_.get(distinct), Type::u32));
      });
      builder_.store(codes, k, builder_.convert(code(), Type::u32));
    });
    return builder_.get(distinct);
  }

private:
  void for_each_key(const std::function<void(Lanes)>& body) { builder_.for_range(zero_, count_, 1, body); }

  void replace_keys_by_words() {
    const Pointer words = element_.arena.allocate(integer_type(size_of(keys_.type), /*with_sign=*/false), count_);
    for_each_key([&](Lanes k) {
      builder_.store(words, k, floating_word(builder_, builder_.reinterpret(builder_.load(keys_, k), words.type)));
    });
    keys_ = words;
  }

  Lanes top_of_hash(Lanes key, Lanes seed, Lanes shift) {
    const auto word = [&](Lanes value) { return builder_.convert(value, Type::u64); };
    const Lanes factor = builder_.constant(Type::u64, hash_factor);
    const Lanes once = builder_.times(builder_.apply(Op::bit_xor, word(key), word(seed)), factor);
    const Lanes mixed =
        builder_.apply(Op::bit_xor, once, builder_.apply(Op::shift_right, once, builder_.constant(Type::u64, 32)));
    return builder_.convert(builder_.apply(Op::shift_right, builder_.times(mixed, factor), word(shift)), Type::i64);
  }

  /// The place of a key is the number of keys that come before it. Counting those is quadratic, but has no branch that
  /// depends on the keys, and finds the places of a whole vector at once.
  void order_by_counting(Pointer order) {
    const int lanes = inner_lanes(builder_);
    const Type type = integer_type(size_of(keys_.type), /*with_sign=*/true);
    const Pointer places = element_.arena.allocate(type, count_);
    builder_.for_range(zero_, count_, lanes, [&](Lanes first) {
      const Lanes own =
          builder_.plus(builder_.convert(first, type), builder_.convert(builder_.lane_numbers(lanes), type));
      const Lanes mine = builder_.load(keys_, first, lanes, builder_.less(own, builder_.convert(count_, type)));
      const Variable place = builder_.variable(builder_.constant(type, 0), lanes);
      for_each_key([&](Lanes k) {
        const Lanes other = builder_.load(keys_, k);
        const Lanes wins_tie =
            builder_.both(builder_.equal(other, mine), builder_.less(builder_.convert(k, type), own));
        const Lanes precedes = builder_.apply(Op::bit_or, builder_.less(other, mine), wins_tie);
        builder_.set(place, builder_.plus(builder_.get(place), builder_.convert(precedes, type)));
      });
      builder_.store(places, first, builder_.get(place));
    });
    for_each_key([&](Lanes k) { builder_.store(order, builder_.convert(builder_.load(places, k), Type::i64), k); });
  }

  /// A radix sort from the lowest byte up, which skips the bytes in which all keys agree. Gives the address of the
  /// order.
  Lanes order_by_digits(Pointer order) {
    const Type type = integer_type(size_of(keys_.type), /*with_sign=*/false);
    const auto column = [&](Type of) { return address_of(builder_, element_.arena.allocate(of, count_)); };
    const std::vector<Variable> from = variables_for(builder_, {column(type), address_of(builder_, order)});
    const std::vector<Variable> to = variables_for(builder_, {column(type), column(Type::i64)});
    const Pointer starts = element_.arena.allocate(Type::i64, builder_.integer(digits));
    const Variable differing = builder_.variable(builder_.constant(type, 0));
    const auto word = [&](Lanes k) {
      return builder_.apply(Op::bit_xor, builder_.convert(builder_.load(keys_, k), type),
                            builder_.constant(type, bias_of(keys_.type)));
    };
    for_each_key([&](Lanes k) {
      builder_.store(builder_.pointer(builder_.get(from[0]), type), k, word(k));
      builder_.store(order, k, k);
      builder_.set(differing, builder_.apply(Op::bit_or, builder_.get(differing),
                                             builder_.apply(Op::bit_xor, word(k), word(zero_))));
    });
    builder_.for_range(zero_, builder_.integer(width_of(type)), 8, [&](Lanes shift) {
      builder_.when(builder_.less(zero_, digit_of(builder_.get(differing), shift)), [&] {
        const Total sources = get(builder_, from);
        sort_by_digit(sources, get(builder_, to), starts, type, shift);
        set(builder_, from, get(builder_, to));
        set(builder_, to, sources);
      });
    });
    return builder_.get(from[1]);
  }

  Lanes digit_of(Lanes word, Lanes shift) {
    const Lanes shifted = builder_.apply(Op::shift_right, word, builder_.convert(shift, word.type));
    return builder_.convert(builder_.convert(shifted, Type::u8), Type::i64);
  }

  /// `from` and `to` each have the address of the words, and that of their positions.
  void sort_by_digit(const Total& from, const Total& to, Pointer starts, Type type, Lanes shift) {
    const Pointer words = builder_.pointer(from[0], type);
    const auto next_place = [&](Lanes k) {
      const Lanes digit = digit_of(builder_.load(words, k), shift);
      const Lanes place = builder_.load(starts, digit);
      builder_.store(starts, digit, builder_.plus(place, 1));
      return place;
    };
    const int lanes = inner_lanes(builder_);
    builder_.for_range(zero_, builder_.integer(digits), lanes,
                       [&](Lanes d) { builder_.store(starts, d, builder_.broadcast(zero_, lanes)); });
    for_each_key(next_place);
    const Variable total = builder_.variable(zero_);
    builder_.for_range(zero_, builder_.integer(digits), 1, [&](Lanes d) {
      const Lanes before = builder_.get(total);
      builder_.set(total, builder_.plus(before, builder_.load(starts, d)));
      builder_.store(starts, d, before);
    });
    for_each_key([&](Lanes k) {
      const Lanes place = next_place(k);
      builder_.store(builder_.pointer(to[0], type), place, builder_.load(words, k));
      builder_.store(builder_.pointer(to[1], Type::i64), place, builder_.load(builder_.pointer(from[1], Type::i64), k));
    });
  }

  static constexpr std::int64_t digits = 256;

  Element& element_;
  Builder& builder_;
  const ir::LibraryCall& call_;
  Pointer keys_;
  Lanes count_, zero_;
};

std::vector<Type> types_of_arrays(const ir::Program& program, const ir::LibraryCall& call) {
  if (call.code() == ir::Code::nearest) return {call.as<ir::Nearest>().position_type};
  if (call.code() == ir::Code::dictionary_encode) return {Type::u32, Type::i64};
  std::vector<Type> types;
  for (const ir::Id array : arrays_of(call)) types.push_back(program[array].type);
  if (call.as<ir::Sort>().gives_positions) types.push_back(Type::i64);
  return types;
}

} // namespace

void emit_inner_call(Element& element, ir::Id id) {
  Builder& builder = element.builder;
  const ir::LibraryCall call = element.program[id].as<ir::InnerCall>().call;
  const Lanes is_needed = element.emitter(call.needed);
  const Lanes count = builder.select(is_needed, element.emitter(call.count), builder.integer(0));
  std::vector<Pointer> arrays;
  for (const Type type : types_of_arrays(element.program, call))
    arrays.push_back(element.allocate(id, arrays.size(), type, count));
  for (const ir::Id array : arrays_of(call)) element.array(array);
  const Variable distinct = builder.variable(builder.integer(0));
  builder.when(builder.less(builder.integer(0), count), [&] {
    const Arena::Mark mark = element.arena.mark();
    InnerCallEmitter emitter(element, call);
    if (call.code() == ir::Code::sort) emitter.sort(arrays);
    if (call.code() == ir::Code::nearest) emitter.nearest(arrays[0]);
    if (call.code() == ir::Code::dictionary_encode) builder.set(distinct, emitter.encode(arrays[0], arrays[1]));
    element.arena.release(mark);
  });
  std::vector<Emitter::Value> results;
  for (const Pointer array : arrays) results.push_back({.array = array});
  results.push_back({.scalar = builder.get(distinct)});
  element.emitter.bind_results(id, results);
}

} // namespace espalier::detail::codegen
