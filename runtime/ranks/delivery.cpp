#include "ranks/delivery.hpp"

#include <espalier/error.hpp>

#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

namespace espalier::detail::ranks {
namespace {

constexpr std::int64_t widest_filled_gap = std::int64_t{1} << 16;

/// A range of reserved addresses, of which only some are backed by memory.
struct Reservation final : Buffer::Owner {
  explicit Reservation(std::size_t length)
      : bytes(length), start(mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0)) {}
  ~Reservation() override {
    if (start != MAP_FAILED) munmap(start, bytes);
  }

  std::size_t bytes;
  void* start;
};

// A wrapped halo lies at both ends of an array, but a kernel has only one address for the array. So a window with a
// wide gap reserves addresses for all of it, and maps only the pages that are used.
Window blank_window(Pool& pool, const Ranges& ranges) {
  const Range hull{ranges.front().begin, ranges.back().end};
  const std::int64_t used = size_of(ranges);
  if (hull.size() - used <= widest_filled_gap) return {.memory = pool.allocate(hull.size(), 1), .first = hull.begin};
  auto* reserved = new Reservation(to_bits(hull.size()));
  Window window{.memory = Buffer(reserved->start, reserved->bytes, reserved), .first = hull.begin};
  const std::int64_t page = sysconf(_SC_PAGESIZE);
  for (const Range range : ranges) {
    const Range pages{range.begin - ((range.begin - hull.begin) % page), range.end};
    if (reserved->start == MAP_FAILED ||
        mprotect(window[pages].data(), to_bits(pages.size()), PROT_READ | PROT_WRITE) != 0)
      throw MemoryError(fmt::format("cannot map {} bytes of an array that other ranks have", used));
  }
  return window;
}

bool holds_all(const Ranges& held, const Ranges& wanted) {
  return std::ranges::all_of(
      wanted, [&](Range range) { return std::ranges::any_of(held, [&](Range there) { return there.holds(range); }); });
}

} // namespace

std::size_t Delivery::add(const Buffer& array, const Wanted& wanted, bool in_one_window) {
  const int me = context_.group.rank();
  const Cuts cuts = layout_of(array).value();
  const Window own{.memory = own_part(array), .first = cuts[me].begin};
  std::vector<Source>& sources = sources_.emplace_back(1, Source{.ranges = united({cuts[me]}), .window = own});
  for (int rank = 0; rank < cuts.ranks(); ++rank) {
    for (const Range range : without(wanted(rank), cuts[rank])) {
      moves_anything_ = true;
      if (!range.within(cuts[me]).empty()) sent_.push_back({.peer = rank, .bytes = own[range.within(cuts[me])]});
    }
  }
  const Ranges mine = wanted(me);
  const Ranges foreign = without(mine, cuts[me]);
  if (in_one_window && !foreign.empty()) sources.push_back({.ranges = mine, .window = assemble(sources, mine)});
  for (const Range range : foreign) {
    if (!in_one_window) sources.push_back({.ranges = {range}, .window = blank_window(context_.pool, {range})});
    for (int rank = cuts.owner_of(range.begin); rank < cuts.ranks() && cuts[rank].begin < range.end; ++rank) {
      if (!cuts[rank].empty())
        received_.push_back({.peer = rank, .bytes = sources.back().window[range.within(cuts[rank])]});
    }
  }
  return sources_.size() - 1;
}

void Delivery::run(FunctionView<> meanwhile) {
  moves_anything_ ? context_.group.exchange(sent_, received_, meanwhile) : meanwhile();
}

Window Delivery::assemble(const std::vector<Source>& sources, const Ranges& ranges) const {
  Window window = blank_window(context_.pool, ranges);
  for (const Source& source : sources) {
    for (const Range held : source.ranges) {
      for (const Range range : ranges) {
        const Range shared = range.within(held);
        if (!shared.empty())
          copy_bytes(window[shared].data(), source.window[shared].data(), to_bits(shared.size()), context_.threads);
      }
    }
  }
  return window;
}

Window Delivery::window(std::size_t array, const Ranges& ranges) const {
  if (ranges.empty()) return {.memory = context_.pool.allocate(0, 1), .first = 0};
  for (const Source& source : sources_[array]) {
    if (holds_all(source.ranges, ranges)) return source.window;
  }
  return assemble(sources_[array], ranges);
}

Buffer deliver(const Context& context, const Buffer& array, const std::function<Range(int rank)>& wanted) {
  const auto ranges_of = [&](int rank) {
    return united({wanted(rank).within({0, static_cast<std::int64_t>(array.bytes())})});
  };
  const Ranges own = ranges_of(context.group.rank());
  if (array.memory() != Memory::ranks)
    return own.empty() ? context.pool.allocate(0, 1) : array.from(to_bits(own[0].begin));
  Delivery delivery(context);
  delivery.add(array, ranges_of, /*in_one_window=*/true);
  delivery.run([] {});
  const Window window = delivery.window(0, own);
  return window.memory.from(own.empty() ? 0 : to_bits(own[0].begin - window.first));
}

Buffer part_of(const Context& context, const Buffer& array, const Cuts& bytes) {
  return deliver(context, array, [&](int rank) { return bytes[rank]; });
}

Buffer whole_of(const Context& context, const Buffer& array, std::int64_t bytes) {
  return deliver(context, array, [&](int) { return Range{0, bytes}; });
}

Buffer copy_of(const Context& context, const Buffer& memory, std::int64_t bytes) {
  Buffer copy = context.pool.allocate(bytes, 1);
  copy_bytes(copy.data(), memory.data(), std::min(copy.bytes(), memory.bytes()), context.threads);
  return copy;
}

} // namespace espalier::detail::ranks
