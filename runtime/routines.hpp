// Sorting, searching and classifying, which need none of the user's code. Both back ends have them ready-made.
#pragma once

#include "backend.hpp"

namespace espalier::detail {

/// The addresses are in the back end's memory.
struct SortCall {
  explicit SortCall(const KernelCall& call);

  KeyTraits traits;
  std::int64_t count, rows = 1;
  int bits; ///< Above these, unsigned keys are 0.
  Bits keys, payload = 0, offsets = 0, sorted_keys, sorted_payload = 0;
};

/// Both back ends search a pyramid. Its lowest level is the keys, in the order of the search, and each entry of a
/// higher one is the least of `fan_out` below it.
struct NearestCall {
  static constexpr int fan_out_bits = 4, fan_out = 1 << fan_out_bits;

  explicit NearestCall(const KernelCall& call);
  [[nodiscard]] std::int64_t size_of_level(int level) const { return ((count - 1) >> (fan_out_bits * level)) + 1; }
  /// Where a level starts, among those above the keys.
  [[nodiscard]] std::int64_t start_of_level(int level) const;

  KeyTraits traits;
  std::int64_t count;
  int levels = 1;
  Bits keys, positions;
};

struct ClassifyCall {
  static ClassifyCall of(const KernelCall& call);

  Type type;
  std::int64_t count;
  Bits keys, numbers, classes;
  Buffer& firsts;
};

/// Keys are mixed with this before they are hashed, so that no choice of them is slow. It never affects a result.
Bits hash_seed();
inline constexpr Bits hash_factor = 0x9e3779b97f4a7c15U;

/// Raises `MemoryError` if there are more distinct keys than a `uint32_t` can number.
void require_numberable(std::int64_t classes);

} // namespace espalier::detail
