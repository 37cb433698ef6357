#include "ranks/totals.hpp"

#include "cpu/failure_log.hpp"
#include "kernel_code.hpp"

namespace espalier::detail::ranks {

Combiner::Combiner(const Context& context, const KernelCall& call, std::int64_t rows)
    : context_(context), call_(call), split_(call.launch.split.value()), rows_(to_bits(rows)) {}

Totals Combiner::packed(const Buffer& partials, std::size_t stride) const {
  Totals totals;
  for (const std::byte* column = partials.data(); const Type type : split_.columns) {
    totals.insert(totals.end(), column, column + (rows_ * to_bits(detail::size_of(type))));
    column += stride;
  }
  return totals;
}

Totals Combiner::take(const PartialResults& results) {
  schedule_ = results.schedule;
  return packed(results.partials, call_.frame[frame::partials_stride]);
}

Totals Combiner::finish(std::initializer_list<const Totals*> blocks, bool publishes) const {
  const std::size_t stride = sizeof(Bits) * ((rows_ * blocks.size()) + scratch_padding);
  const Buffer partials = context_.pool.allocate(std::ssize(split_.columns), stride);
  for (std::size_t column = 0, offset = 0; column < split_.columns.size(); ++column) {
    const std::size_t bytes = rows_ * to_bits(detail::size_of(split_.columns[column]));
    std::byte* to = partials.data() + (column * stride);
    for (const Totals* block : blocks) to = std::copy_n(block->data() + offset, bytes, to);
    offset += bytes;
  }
  FailureLog log;
  RunningTask task{.log = &log};
  const std::span<Bits> words = call_.frame;
  words[frame::worker] = reinterpret_cast<std::uintptr_t>(&task);
  words[frame::partials] = partials.address();
  words[frame::partials_stride] = stride;
  words[frame::partials_origin] = 0;
  words[frame::block_stride] = rows_;
  words[frame::blocks] = blocks.size();
  words[frame::keeps_totals] = to_bits(!publishes);
  CodeInUse(call_, schedule_).finish()(words.data(), {.rows = {0, static_cast<std::int64_t>(rows_)}});
  log.throw_if_failed();
  return packed(partials, stride);
}

Totals Combiner::combine(const Totals& earlier, const Totals& later) const { return finish({&earlier, &later}, false); }
void Combiner::publish(const Totals& totals) const { std::ignore = finish({&totals}, true); }

// A scan by recursive doubling: in each round, a rank learns the total of twice as many ranks before it. A rank whose
// operator fails goes on passing messages, so that the others do not wait for it.
void Combiner::scan_ranks(Totals& through, Totals* before) const {
  Group& group = context_.group;
  const int place = in_order(group.rank());
  Totals earlier(through.size());
  std::vector<Message> sent;
  std::vector<Message> received;
  std::exception_ptr failure;
  group.check_for_failure();
  for (int distance = 1; distance < group.size(); distance *= 2) {
    sent.assign(place + distance < group.size() ? 1 : 0, {.peer = in_order(place + distance), .bytes = through});
    received.assign(place >= distance ? 1 : 0, {.peer = in_order(place - distance), .bytes = earlier});
    group.exchange_at_once(sent, received);
    if (received.empty() || failure) continue;
    try {
      if (before != nullptr) *before = combine(earlier, *before);
      through = combine(earlier, through);
    } catch (...) {
      failure = std::current_exception();
    }
  }
  if (failure) std::rethrow_exception(failure);
}

// One rank's result is broadcast, so that all ranks have the same bits and take the same branches.
Totals Combiner::of_all_ranks(Totals own) const {
  scan_ranks(own, nullptr);
  context_.group.broadcast(own, in_order(context_.group.size() - 1));
  return own;
}

Totals Combiner::of_earlier_ranks(Totals own, Totals none) const {
  scan_ranks(own, &none);
  context_.group.check_for_failure();
  return none;
}

} // namespace espalier::detail::ranks
