#include "codegen/nvptx/failures.hpp"

#include "codegen/nvptx/primitives.hpp"
#include "gpu/interface.hpp"

namespace espalier::detail::codegen::nvptx {
namespace {

constexpr Bits highest_priority(FailureOrder order) { return ~(static_cast<Bits>(order) << 61U); }

} // namespace

EarliestFailure::EarliestFailure(Builder& builder, const KernelTraits& traits, Lanes record, Lanes turn)
    : builder_(builder), word_count_(traits.failure_words), record_(builder.pointer(record, Type::u64)),
      words_(builder.scratch(Type::u64, word_count_)), turn_(turn),
      current_(builder.variable(builder.constant(Type::u64, highest_priority(FailureOrder::elements)))),
      earliest_(builder.variable(builder.constant(Type::u64, 0))) {}

// The load may come from a cache: a stale value can miss only a failure of this launch, which does not count here.
Lanes EarliestFailure::may_start() const {
  const Variable failed = builder_.variable(builder_.integer(0));
  builder_.when(builder_.less(builder_.integer(1), turn_), [&] {
    builder_.set(failed, builder_.convert(builder_.load(record_, builder_.integer(gpu::failure::turn)), Type::i64));
  });
  return builder_.apply(Op::bit_not,
                        builder_.apply(Op::inside, builder_.plus(builder_.get(failed), -1), builder_.plus(turn_, -1)));
}

void EarliestFailure::at(FailureOrder order, Lanes position) {
  order_ = order;
  builder_.set(current_, builder_.minus(builder_.constant(Type::u64, highest_priority(order)),
                                        builder_.convert(position, Type::u64)));
}

// The words are volatile, so that they stay in local memory and cost nothing until something fails.
void EarliestFailure::record(const std::vector<Lanes>& words, Lanes lane) {
  const Lanes priority = builder_.minus(builder_.get(current_), builder_.convert(lane, Type::u64));
  builder_.when(builder_.less(builder_.get(earliest_), priority), [&] {
    builder_.set(earliest_, priority);
    for (int k = 0; const Lanes word : words) store_relaxed(builder_, words_, builder_.integer(k++), word);
  });
}

// After the elements, a value may come from another thread's failure.
Lanes EarliestFailure::may_go_on() {
  if (word_count_ == 0) return builder_.boolean(true);
  const Lanes is_clean = builder_.equal(builder_.get(earliest_), builder_.constant(Type::u64, 0));
  if (order_ == FailureOrder::elements) return is_clean;
  const Lanes reported = load_relaxed(builder_, record_, builder_.integer(gpu::failure::priority));
  return builder_.both(
      is_clean, builder_.apply(Op::less_equal, reported, builder_.constant(Type::u64, highest_priority(order_))));
}

// A thread raises the priority before it takes the lock, so none with a lower priority can write after it.
void EarliestFailure::report() {
  if (word_count_ == 0) return;
  const Lanes priority = builder_.get(earliest_);
  const Lanes place = builder_.integer(gpu::failure::priority);
  const auto write = [&] {
    builder_.when(builder_.equal(load_relaxed(builder_, record_, place), priority), [&] {
      builder_.store(record_, builder_.integer(gpu::failure::turn), builder_.convert(turn_, Type::u64));
      builder_.for_range(builder_.integer(0), builder_.integer(word_count_), 1, [&](Lanes k) {
        builder_.store(record_, builder_.plus(k, gpu::failure::site), load_relaxed(builder_, words_, k));
      });
    });
  };
  builder_.rarely(builder_.convert(priority, Type::boolean), [&] {
    builder_.when(builder_.less(builder_.fetch_and(Op::max, record_, place, priority), priority), [&] {
      with_lock(builder_, {.value = record_.value, .type = Type::u32},
                builder_.integer(std::int64_t{2} * gpu::failure::lock), write);
    });
  });
}

} // namespace espalier::detail::codegen::nvptx
