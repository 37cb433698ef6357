#include "ranks/shuffle.hpp"

#include "ranks/elements.hpp"

namespace espalier::detail::ranks {
namespace {

/// Replaces each element's receiver by its position among the elements that are sent. Gives how many go to each rank.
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
  // Each rank starts with its neighbor, so that the ranks do not all send to the same one at once.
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
    in_parts(context_, {0, std::ssize(places_)}, [&](Range part) {
      for (std::size_t k = to_bits(part.begin); k < to_bits(part.end); ++k) {
        if (places_[k] != nowhere) to[to_bits(places_[k])] = from[k];
      }
    });
  });
  return shuffle_.forth(ordered, size);
}

Buffer Deal::back(const Buffer& answers, int size) const {
  return gathered(context_, shuffle_.back(answers, size), size, places_, {0, std::ssize(places_)});
}

} // namespace espalier::detail::ranks
