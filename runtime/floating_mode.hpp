// Keeps the caller's floating-point mode out of the library. Flush-to-zero, a rounding direction or a trap would change
// results, and through constants in the disk cache, those of other programs.
#pragma once

namespace espalier::detail {

/// While one lives, this thread rounds to nearest, keeps subnormal numbers and traps on nothing. Every way into the
/// library that leads to floating arithmetic makes one. They may nest, and the outermost restores the caller's mode.
///
/// A compiler does not know that arithmetic depends on the mode. Arithmetic in the same function as the guard stays
/// inside it only if it starts from memory or a call, and ends in one.
class DefaultFloatingMode {
public:
  DefaultFloatingMode();
  DefaultFloatingMode(const DefaultFloatingMode&) = delete;
  DefaultFloatingMode& operator=(const DefaultFloatingMode&) = delete;
  ~DefaultFloatingMode();
};

/// Suspends every `DefaultFloatingMode` of this thread, for code that is the caller's. A mode which that code sets is
/// the one that the caller has in the end.
class CallersFloatingMode {
public:
  CallersFloatingMode();
  CallersFloatingMode(const CallersFloatingMode&) = delete;
  CallersFloatingMode& operator=(const CallersFloatingMode&) = delete;
  ~CallersFloatingMode();

private:
  int suspended_;
};

} // namespace espalier::detail
