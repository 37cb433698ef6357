// Loops over the elements that one rank has. The size of an element is known only at run time.
#pragma once

#include "ranks/delivery.hpp"

namespace espalier::detail::ranks {

template <class T> std::span<T> span_of(const Buffer& memory, std::int64_t count) {
  return {reinterpret_cast<T*>(memory.data()), to_bits(count)};
}

/// Calls `action` with an unsigned integer of `size` bytes.
template <class Action> void with_word(int size, const Action& action) {
  with_type(integer_type(size, false), [&]<class T>(T word) {
    if constexpr (std::is_unsigned_v<T> && !std::is_same_v<T, bool>) action(word);
  });
}

/// Calls `work` on parts of `all`, on all threads.
void in_parts(const Context& context, Range all, FunctionView<Range> work);

/// Gives the element at each position. `elements` has those at the positions `held`, and any other position gives 0.
Buffer gathered(const Context& context, const Buffer& elements, int size, std::span<const std::int64_t> positions,
                Range held);

} // namespace espalier::detail::ranks
