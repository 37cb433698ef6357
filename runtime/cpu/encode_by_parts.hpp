// Dictionary encoding for keys that are mostly distinct, whose hash table would be far larger than the cache. The keys
// are first partitioned by their hashes, so that the table of each part fits.
#pragma once

#include "cpu/library_kernels.hpp"
#include "kernel_space.hpp"

namespace espalier::detail {

inline Bits hash_of_key(Bits key, Bits seed) {
  const Bits mixed = (key ^ seed) * hash_factor;
  return (mixed ^ (mixed >> 32U)) * hash_factor;
}

/// Does nothing, and gives false, unless the keys are many, far apart, and more than about a fifth of them are
/// distinct.
template <class Key> bool encode_by_parts(const DictionaryEncodeCall& call, Pool& pool, int threads);

} // namespace espalier::detail
