// The streaming stores that the runtime makes itself. runtime/streaming.hpp decides where they are used.
#include "cpu/launch.hpp"

#if defined(__SSE2__)
#include <emmintrin.h>
#endif

#include <cstring>

namespace espalier::detail {

void finish_streaming() {
#if defined(__SSE2__)
  _mm_sfence();
#endif
}

void espalier_copy(void* to, const void* from, std::int64_t bytes, [[maybe_unused]] Bits streaming) {
  auto* out = static_cast<std::byte*>(to);
  const auto* in = static_cast<const std::byte*>(from);
  auto rest = static_cast<std::size_t>(bytes);
#if defined(__SSE2__)
  if (streaming != 0 && rest >= 256) {
    const std::size_t head = (0 - address_of(out)) % 64;
    std::memcpy(out, in, head);
    for (out += head, in += head, rest -= head; rest >= 64; out += 64, in += 64, rest -= 64) {
      for (int part = 0; part < 4; ++part) {
        _mm_stream_si128(reinterpret_cast<__m128i*>(out) + part,
                         _mm_loadu_si128(reinterpret_cast<const __m128i*>(in) + part));
      }
    }
  }
#endif
  std::memcpy(out, in, rest);
}

} // namespace espalier::detail
