#include "codegen/element/arena.hpp"

#include "gpu/interface.hpp"

namespace espalier::detail::codegen {
namespace {

// No memory holds this many elements, and their size in bytes still cannot overflow.
constexpr std::int64_t too_many_elements = std::int64_t{1} << 56;

} // namespace

// The first chunk is taken before any mark is, so that no release gives it back.
Arena::Arena(const Frame& frame, Builder::Block escape)
    : frame_(frame), builder_(frame.builder()), top_(frame.free_scratch().top), end_(frame.free_scratch().end),
      escape_(std::move(escape)) {
  builder_.rarely(builder_.equal(builder_.get(end_), builder_.integer(0)),
                  [&] { take_next_chunk(builder_.integer(0)); });
}

Pointer Arena::allocate(Type type, Lanes count) {
  const std::int64_t alignment = builder_.target().is_gpu() ? 16 : 32;
  const Lanes room =
      builder_.apply(Op::min, builder_.apply(Op::max, count, builder_.integer(0)), builder_.integer(too_many_elements));
  const Lanes exact = builder_.times(builder_.plus(room, inner_lanes(builder_)), builder_.integer(size_of(type)));
  const Lanes bytes = builder_.apply(Op::bit_and, builder_.plus(exact, alignment - 1), builder_.integer(-alignment));
  builder_.rarely(builder_.less(builder_.minus(builder_.get(end_), builder_.get(top_)), bytes),
                  [&] { take_next_chunk(bytes); });
  const Lanes start = builder_.get(top_);
  builder_.set(top_, builder_.plus(start, bytes));
  return builder_.pointer(start, type);
}

Pointer Arena::nothing(Type type) const { return builder_.pointer(builder_.get(top_), type); }

Arena::Mark Arena::mark() const { return {.top = builder_.get(top_), .end = builder_.get(end_)}; }

void Arena::release(const Mark& mark) const {
  builder_.set(top_, mark.top);
  builder_.set(end_, mark.end);
}

void Arena::take_next_chunk(Lanes bytes) const {
  const Lanes begin =
      builder_.target().is_gpu()
          ? next_chunk_on_gpu(bytes)
          : builder_.call("espalier_next_chunk",
                          {frame_.header(frame::worker), frame_.header(frame::heap), builder_.get(end_), bytes});
  builder_.rarely(builder_.equal(begin, builder_.integer(0)), [&] {
    // The runtime knows the cause, and ignores these words.
    frame_.failures().record({builder_.integer(0)}, builder_.integer(0));
    escape_();
  });
  builder_.set(top_, begin);
  builder_.set(end_, builder_.load(builder_.pointer(begin, Type::i64), builder_.integer(-1)));
}

// Does what `espalier_next_chunk` does on a CPU. A chunk has twice the size that was asked for, so that arrays which
// grow do not need a new chunk each time.
Lanes Arena::next_chunk_on_gpu(Lanes bytes) const {
  constexpr std::int64_t margin = 16;
  const Lanes zero = builder_.integer(0);
  const auto word = [&](Lanes address) { return builder_.pointer(address, Type::i64); };
  const Lanes end = builder_.get(end_);
  const Lanes has_chunk = builder_.less(zero, end);
  const Variable chunk = builder_.variable(zero);
  builder_.when(has_chunk, [&] {
    const Lanes next = builder_.load(word(end), zero);
    builder_.when(builder_.less(zero, next), [&] {
      const Lanes room = builder_.minus(builder_.load(word(next), builder_.integer(-1)), next);
      builder_.set(chunk, builder_.select(builder_.less(room, bytes), zero, next));
    });
  });
  builder_.when(builder_.equal(builder_.get(chunk), zero), [&] {
    const Pointer heap = word(frame_.header(frame::heap));
    const Lanes capacity = builder_.load(heap, builder_.integer(gpu::heap::capacity));
    // The limit keeps the sum of all requests from overflowing.
    const Lanes size =
        builder_.apply(Op::min, builder_.plus(builder_.plus(bytes, bytes), gpu::heap::smallest_chunk), capacity);
    const Lanes start = builder_.fetch_and(Op::add, heap, builder_.integer(gpu::heap::taken), size);
    builder_.when(builder_.apply(Op::less_equal, builder_.plus(start, size), capacity), [&] {
      const Lanes begin = builder_.plus(builder_.plus(frame_.header(frame::heap), start), margin);
      const Lanes new_end = builder_.plus(builder_.plus(begin, size), -2 * margin);
      builder_.store(word(begin), builder_.integer(-1), new_end);
      builder_.store(word(new_end), zero, zero);
      builder_.when(has_chunk, [&] { builder_.store(word(end), zero, begin); });
      builder_.set(chunk, begin);
    });
  });
  return builder_.get(chunk);
}

void copy_elements(Builder& builder, Pointer to, Pointer from, Lanes count) {
  const int lanes = inner_lanes(builder);
  const Lanes whole = builder.apply(Op::bit_and, count, builder.integer(-lanes));
  builder.for_range(builder.integer(0), whole, lanes,
                    [&](Lanes k) { builder.store(to, k, builder.load(from, k, lanes)); });
  if (lanes > 1) builder.for_range(whole, count, 1, [&](Lanes k) { builder.store(to, k, builder.load(from, k)); });
}

} // namespace espalier::detail::codegen
