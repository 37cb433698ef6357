#include "ranks/elements.hpp"

#include "kernel_space.hpp"

namespace espalier::detail::ranks {

void in_parts(const Context& context, Range all, FunctionView<Range> work) {
  constexpr std::int64_t length = 1 << 16;
  for_each_task(usable_threads(context.threads), divide_up(all.size(), length), [&](int, std::int64_t k) {
    work(Range{all.begin + (k * length), all.begin + ((k + 1) * length)}.within(all));
  });
}

Buffer gathered(const Context& context, const Buffer& elements, int size, std::span<const std::int64_t> positions,
                Range held) {
  Buffer result = context.pool.allocate(std::ssize(positions), to_bits(size));
  with_word(size, [&]<class T>(T) {
    const std::span from = span_of<const T>(elements, held.size());
    const std::span to = span_of<T>(result, std::ssize(positions));
    in_parts(context, {0, std::ssize(positions)}, [&](Range part) {
      for (std::size_t k = to_bits(part.begin); k < to_bits(part.end); ++k) {
        const Bits at = to_bits(positions[k]) - to_bits(held.begin);
        to[k] = at < from.size() ? from[at] : 0;
      }
    });
  });
  return result;
}

} // namespace espalier::detail::ranks
