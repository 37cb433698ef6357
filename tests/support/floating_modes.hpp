// The floating-point modes that a caller may have set.
#pragma once

#include <fpu_control.h>

#include <array>
#include <cfenv>
#include <cstdint>

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

/// The control bits of this thread's mode, without the flags that arithmetic raises.
inline std::uint64_t floating_controls() {
  fpu_control_t word = 0;
  _FPU_GETCW(word);
#if defined(__x86_64__)
  return (std::uint64_t{word} << 32U) | (_mm_getcsr() & ~0x3FU);
#else
  return word;
#endif
}

/// Sets the mode that a program gets when it is linked with `-ffast-math`.
inline void flush_subnormals_to_zero() {
#if defined(__x86_64__)
  _mm_setcsr(_mm_getcsr() | 0x8040U);
#else
  _FPU_SETCW(floating_controls() | (1U << 24U));
#endif
}

struct FloatingMode {
  const char* name;
  void (*set)();
};

inline constexpr std::array<FloatingMode, 4> floating_modes{{
    {"flush to zero", flush_subnormals_to_zero},
    {"round upward", [] { std::fesetround(FE_UPWARD); }},
    {"round toward zero", [] { std::fesetround(FE_TOWARDZERO); }},
    {"all traps", [] { std::feclearexcept(FE_ALL_EXCEPT), feenableexcept(FE_ALL_EXCEPT); }},
}};

class ModeInForce {
public:
  explicit ModeInForce(const FloatingMode& mode) { mode.set(); }
  ModeInForce(const ModeInForce&) = delete;
  ModeInForce& operator=(const ModeInForce&) = delete;
  ~ModeInForce() { std::fesetenv(FE_DFL_ENV); }
};
