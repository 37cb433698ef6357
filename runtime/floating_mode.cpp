#include "floating_mode.hpp"

#include <cfenv>
#include <cstdint>
#include <utility>

namespace espalier::detail {
namespace {

// `fegetenv` and `fesetenv` take longer than a whole small call, so the control registers are used directly.
#if defined(__x86_64__)

/// The x87 unit counts too, because `long double` and parts of the C library use it.
class FloatingControls {
public:
  void save_and_reset() {
    asm volatile("stmxcsr %0\n\tfnstcw %1" : "=m"(sse_), "=m"(x87_) : : "memory");
    if (changes_sse()) asm volatile("ldmxcsr %0" : : "m"(default_sse) : "memory");
    if (x87_ != default_x87) asm volatile("fldcw %0" : : "m"(default_x87) : "memory");
  }

  void restore() const {
    if (changes_sse()) asm volatile("ldmxcsr %0" : : "m"(sse_) : "memory");
    if (x87_ == default_x87) return;
    // The x87 unit would trap on a flag that we have raised, as soon as that flag is unmasked.
    std::uint16_t raised = 0;
    asm volatile("fnstsw %0" : "=m"(raised) : : "memory");
    if ((raised & ~x87_ & flags) != 0) asm volatile("fnclex" : : : "memory");
    asm volatile("fldcw %0" : : "m"(x87_) : "memory");
  }

private:
  static constexpr std::uint32_t flags = 0x3F, default_sse = 0x1F80;
  static constexpr std::uint16_t default_x87 = 0x37F;

  [[nodiscard]] bool changes_sse() const { return (sse_ & ~flags) != default_sse; }

  std::uint32_t sse_ = 0;
  std::uint16_t x87_ = 0;
};

#elif defined(__aarch64__)

/// FPCR has all the controls and none of the flags, and is 0 by default.
class FloatingControls {
public:
  void save_and_reset() {
    asm volatile("mrs %0, fpcr" : "=r"(saved_) : : "memory");
    if (saved_ != 0) asm volatile("msr fpcr, xzr" : : : "memory");
  }

  void restore() const {
    if (saved_ != 0) asm volatile("msr fpcr, %0" : : "r"(saved_) : "memory");
  }

private:
  std::uint64_t saved_ = 0;
};

#else

class FloatingControls {
public:
  void save_and_reset() {
    std::fegetenv(&saved_);
    std::fesetenv(FE_DFL_ENV);
  }
  void restore() const { std::fesetenv(&saved_); }

private:
  std::fenv_t saved_{};
};

#endif

struct FloatingState {
  int guards = 0;
  FloatingControls callers; ///< The caller's mode, saved while a guard lives.
};

constinit thread_local FloatingState floating_state;

} // namespace

DefaultFloatingMode::DefaultFloatingMode() {
  FloatingState& state = floating_state;
  if (state.guards++ == 0) state.callers.save_and_reset();
}

DefaultFloatingMode::~DefaultFloatingMode() {
  FloatingState& state = floating_state;
  if (--state.guards == 0) state.callers.restore();
}

CallersFloatingMode::CallersFloatingMode() : suspended_(std::exchange(floating_state.guards, 0)) {
  if (suspended_ > 0) floating_state.callers.restore();
}

CallersFloatingMode::~CallersFloatingMode() {
  floating_state.guards = suspended_;
  if (suspended_ > 0) floating_state.callers.save_and_reset();
}

} // namespace espalier::detail
