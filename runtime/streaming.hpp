// Decides where a CPU uses streaming (non-temporal) stores, which bypass the cache.
//
// They save reading each line of an output before it is overwritten. But a line that gets both streaming and ordinary
// stores, or that is left half written for long, goes to memory several times. A store streams only if its output, its
// loop and its row all qualify. The launch asks the first question, and the code generator the other two.
#pragma once

#include <espalier/detail/scalar.hpp>

namespace espalier::detail::streaming {

/// An output of 16 MiB evicts its own start from the cache, so its reader would miss anyway.
constexpr bool suits_output(std::int64_t bytes) { return bytes >= std::int64_t{16} << 20; }

/// What matters about a loop that stores.
struct Loop {
  /// Stores that alternate between several rows leave lines half written, and take ten times as long.
  std::int64_t rows_at_once = 1;
  /// A masked vector or one that overlaps its neighbor is stored in the ordinary way, into lines that others share.
  bool stores_whole_vectors = true;
  /// Each iteration gathers, on a processor where a gather waits for the streaming stores before it.
  bool gathers_stall = false;
};

constexpr bool suits_loop(const Loop& loop) {
  return loop.rows_at_once == 1 && loop.stores_whole_vectors && !loop.gathers_stall;
}

/// Emits the test for one row of a grid, whose edges and last vector are stored in the ordinary way. The row qualifies
/// if it is so long that few of its lines have such stores, or if it has no edges and its `extent` is whole vectors.
template <class Builder, class Value = typename Builder::Value>
Value suits_row(Builder& builder, Value length, Value extent, int lanes, bool has_edges) {
  constexpr std::int64_t longest_unsuited_row = 500;
  const Value is_long = builder.less(builder.integer(longest_unsuited_row), length);
  const Value leftover = builder.apply(Op::bit_and, extent, builder.integer(lanes - 1));
  return has_edges ? is_long : builder.apply(Op::bit_or, is_long, builder.equal(leftover, builder.integer(0)));
}

} // namespace espalier::detail::streaming
