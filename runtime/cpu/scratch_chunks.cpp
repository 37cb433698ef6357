// Gives kernels the memory for the arrays that they make while they run one element. A thread keeps its chunks until
// the launch ends, and reuses them for each element.
#include "cpu/failure_log.hpp"

#include <algorithm>

namespace espalier::detail {
namespace {

constexpr std::int64_t smallest_chunk = 1 << 14;
constexpr std::int64_t largest_doubled_chunk = 1 << 24;
// A chunk has a margin on each side. The first holds the address of the chunk's end. The second keeps that address
// readable, because an inactive load from an empty array there still touches it.
constexpr std::int64_t margin = 64;

Bits begin_of(const Buffer& chunk) { return chunk.address() + margin; }
Bits end_of(const Buffer& chunk) { return chunk.address() + chunk.bytes() - margin; }

} // namespace

Bits espalier_next_chunk(void* worker, void* pool, Bits end, std::int64_t bytes) {
  RunningTask& me = *static_cast<RunningTask*>(worker);
  const std::size_t next = end == 0 ? 0 : to_bits(std::ranges::find(me.chunks, end, end_of) - me.chunks.begin()) + 1;
  if (next < me.chunks.size() && end_of(me.chunks[next]) - begin_of(me.chunks[next]) >= to_bits(bytes))
    return begin_of(me.chunks[next]);
  try {
    const auto doubled = me.chunks.empty()
                             ? 0
                             : std::min(2 * static_cast<std::int64_t>(me.chunks.back().bytes()), largest_doubled_chunk);
    me.chunks.resize(next);
    const Buffer& chunk = me.chunks.emplace_back(
        static_cast<Pool*>(pool)->allocate(std::max({bytes + (2 * margin), doubled, smallest_chunk}), 1));
    reinterpret_cast<Bits*>(chunk.data() + margin)[-1] = end_of(chunk);
    return begin_of(chunk);
  } catch (const std::exception&) {
    me.log->record(me.task, std::current_exception());
    return 0;
  }
}

} // namespace espalier::detail
