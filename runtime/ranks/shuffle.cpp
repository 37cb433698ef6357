#include "ranks/shuffle.hpp"

#include "kernel_space.hpp"

namespace espalier::detail::ranks {
namespace {

/// Replaces each receiver by its element's place, and gives how many go to each.
std::vector<std::int64_t> number_by_receiver(std::span<std::int64_t> receivers, int ranks) {
  std::vector<std::int64_t> counts(to_bits(ranks));
  for (const std::int64_t receiver : receivers) {
    if (receiver != Deal::nowhere) ++counts[to_bits(receiver)];
  }
  std::vector<std::int64_t> next = Cuts::from_sizes(counts).places();
  for (std::int64_t& receiver : receivers) {
    if (receiver != Deal::nowhere) receiver = next[to_bits(receiver)]++;
  }
  return counts;
}

/// Calls `work` on parts of [0, `count`), on all threads.
void in_parts(const Context& context, std::int64_t count, FunctionView<std::size_t, std::size_t> work) {
  constexpr std::int64_t part = 1 << 16;
  for_each_task(usable_threads(context.threads), divide_up(count, part),
                [&](int, std::int64_t k) { work(to_bits(k * part), to_bits(std::min(count, (k + 1) * part))); });
}

} // namespace

Shuffle::Shuffle(const Context& context, const std::vector<std::int64_t>& counts)
    : context_(context), to_(Cuts::from_sizes(counts)), from_(Cuts::from_sizes(context.group.trade(counts))) {}

Buffer Shuffle::move(const Buffer& elements, int size, const Cuts& to, const Cuts& from) const {
  const int me = context_.group.rank();
  const Window out{.memory = elements};
  const Window in{.memory = context_.pool.allocate(from.total(), to_bits(size))};
  const auto bytes = [&](Range range) { return Range{range.begin * size, range.end * size}; };
  std::vector<Message> sent;
  std::vector<Message> received;
  // Each starts with its neighbor, so that not all send to one at a time.
  for (int distance = 1; distance < to.ranks(); ++distance) {
    const int peer = (me + distance) % to.ranks();
    if (!to[peer].empty()) sent.push_back({.peer = peer, .bytes = out[bytes(to[peer])]});
    if (!from[peer].empty()) received.push_back({.peer = peer, .bytes = in[bytes(from[peer])]});
  }
  context_.group.exchange(sent, received, [&] {
    copy_bytes(in[bytes(from[me])].data(), out[bytes(to[me])].data(), to_bits(to[me].size() * size), context_.threads);
  });
  return in.memory;
}

Deal::Deal(const Context& context, Buffer receivers, std::int64_t count)
    : context_(context), memory_(std::move(receivers)), places_(span_of<std::int64_t>(memory_, count)),
      shuffle_(context, number_by_receiver(places_, context.group.size())) {}

Buffer Deal::forth(const Buffer& elements, int size) const {
  const Buffer ordered = context_.pool.allocate(std::ssize(places_), to_bits(size));
  with_word(size, [&]<class T>(T) {
    const std::span from = span_of<const T>(elements, std::ssize(places_));
    const std::span to = span_of<T>(ordered, std::ssize(places_));
    in_parts(context_, std::ssize(places_), [&](std::size_t begin, std::size_t end) {
      for (std::size_t k = begin; k < end; ++k) {
        if (places_[k] != nowhere) to[to_bits(places_[k])] = from[k];
      }
    });
  });
  return shuffle_.forth(ordered, size);
}

Buffer Deal::back(const Buffer& answers, int size) const {
  return gathered(context_, shuffle_.back(answers, size), size, places_, {0, std::ssize(places_)});
}

Buffer gathered(const Context& context, const Buffer& elements, int size, std::span<const std::int64_t> positions,
                Range held) {
  Buffer result = context.pool.allocate(std::ssize(positions), to_bits(size));
  with_word(size, [&]<class T>(T) {
    const std::span from = span_of<const T>(elements, held.size());
    const std::span to = span_of<T>(result, std::ssize(positions));
    in_parts(context, std::ssize(positions), [&](std::size_t begin, std::size_t end) {
      for (std::size_t k = begin; k < end; ++k) {
        const Bits at = to_bits(positions[k]) - to_bits(held.begin);
        to[k] = at < from.size() ? from[at] : 0;
      }
    });
  });
  return result;
}

} // namespace espalier::detail::ranks
