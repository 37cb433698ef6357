// The arguments of the library kernels: sorting, nearest smaller values and dictionary encoding. These need none of the
// user's code, so each back end has them ready-made. All addresses are in the back end's memory.
#pragma once

#include "backend.hpp"

namespace espalier::detail {

struct SortCall {
  static SortCall of(const KernelCall& call);

  form::Sort traits;
  std::int64_t count = 0, rows = 1;
  int bits = 64; ///< If the keys are unsigned, all their higher bits are 0.
  Bits keys = 0, payload = 0, offsets = 0, sorted_keys = 0, sorted_payload = 0;
};

/// Both back ends search a pyramid of minima. Its lowest level is the keys, in the order of the search, and each entry
/// of a higher level is the least of `fan_out` entries below it.
struct NearestCall {
  static constexpr int fan_out_bits = 4, fan_out = 1 << fan_out_bits;

  explicit NearestCall(const KernelCall& call);
  NearestCall(const form::Nearest& search, std::int64_t key_count);
  [[nodiscard]] std::int64_t size_of_level(int level) const { return ((count - 1) >> (fan_out_bits * level)) + 1; }
  /// Where a level starts, in an array that holds all levels above the keys.
  [[nodiscard]] std::int64_t start_of_level(int level) const;

  form::Nearest traits;
  std::int64_t count;
  int levels = 1;
  Bits keys = 0, positions = 0;
};

struct DictionaryEncodeCall {
  static DictionaryEncodeCall of(const KernelCall& call);

  Type type;
  std::int64_t count;
  Bits keys = 0;
  Bits codes = 0;          ///< Receives a `uint32_t` for each key.
  Bits distinct_count = 0; ///< Receives the number of distinct keys, as an `int64_t`.
  Buffer& firsts;          ///< Is allocated, and receives for each code the position at which its key first appears.
};

/// Keys are mixed with this random seed before they are hashed, so that no input is reliably slow. It never affects a
/// result.
Bits hash_seed();
inline constexpr Bits hash_factor = 0x9e3779b97f4a7c15U;

/// Raises `MemoryError` if there are more distinct keys than there are `uint32_t` codes.
void require_encodable(std::int64_t distinct_keys);

} // namespace espalier::detail
