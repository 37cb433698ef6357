// Lets the library kernels, which are built for the oldest processor, use the vectors of the one that runs them.
#pragma once

#include <bit>
#include <cstdint>
#include <string_view>

namespace espalier::detail {

inline constexpr int narrowest_vector_bytes = 16;
inline constexpr std::int64_t prefetched_elements = 512;

/// The size of the widest vector that this processor has and that `instruction_set` allows. That is a value of
/// `ESPALIER_CPU`, or empty for no limit.
inline int usable_vector_bytes([[maybe_unused]] std::string_view instruction_set) {
#if defined(__x86_64__)
  const bool allows_all = instruction_set.empty() || instruction_set == "x86-64-v4";
  if (allows_all && __builtin_cpu_supports("avx512f")) return 64;
  if ((allows_all || instruction_set == "x86-64-v3") && __builtin_cpu_supports("avx2")) return 32;
#endif
  return narrowest_vector_bytes;
}

#if defined(__x86_64__)
template <class Work> [[gnu::target("avx2")]] void with_avx2(const Work& work) { work.template operator()<32>(); }
#endif

/// `work` takes the bytes of a vector, at most 32, as its template argument. It must be inlined.
template <class Work> void with_vectors([[maybe_unused]] int usable_bytes, const Work& work) {
#if defined(__x86_64__)
  if (usable_bytes >= 32) return with_avx2(work);
#endif
  work.template operator()<narrowest_vector_bytes>();
}

/// Prefetches an element, which may lie outside the array.
template <class T> [[gnu::always_inline]] inline void prefetch_element(const T* start, std::int64_t offset) {
  __builtin_prefetch(
      std::bit_cast<const void*>(std::bit_cast<std::intptr_t>(start) + (offset * std::intptr_t{sizeof(T)})));
}

} // namespace espalier::detail
