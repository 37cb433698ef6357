// The search for nearest smaller keys, 16 at a time. It needs AVX-512, keys of 32 bits, and fewer than 2^31 of them.
#pragma once

#include <cstddef>
#include <cstdint>

namespace espalier::detail {

inline constexpr int search_lanes = 16;
inline constexpr int lane_search_bytes = search_lanes * sizeof(std::int32_t);

/// The keys that a later one may still find, rising. The `margin` entries before them hold the least key, and there
/// is room for as many after them.
struct OpenKeys {
  static constexpr std::size_t margin = std::size_t{2} * search_lanes;

  std::int32_t* keys;
  std::int32_t* positions;
  std::ptrdiff_t height = 0;
};

struct LaneSearch {
  const std::int32_t* keys;
  void* results;
  bool has_wide_results;
  std::int32_t flip; ///< Puts the keys in signed order.
  bool from_right, or_equal;
};

#if defined(__x86_64__)
inline constexpr bool is_built_with_lanes = true;
#else
inline constexpr bool is_built_with_lanes = false;
#endif

/// Answers up to `count` keys, from `position` on in the search's direction, and gives their number. Stops at a vector
/// that needs more than the top of `open`.
std::int64_t search_in_lanes(const LaneSearch& search, std::int64_t position, std::int64_t count, OpenKeys& open);

} // namespace espalier::detail
