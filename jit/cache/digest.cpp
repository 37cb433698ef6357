#include "cache/digest.hpp"

#include <xxhash.h>

namespace espalier::detail {

Digest digest_of(std::span<const Bits> words) {
  return digest_of(std::string_view(reinterpret_cast<const char*>(words.data()), words.size_bytes()));
}

Digest digest_of(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return {hash.high64, hash.low64};
}

} // namespace espalier::detail
