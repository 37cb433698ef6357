// Shows machine code to a debugger, through the interface that gdb defines for JITs.
#pragma once

#include <cstdint>
#include <string>

namespace espalier::detail {

/// gdb's `jit_code_entry`.
struct DebuggerLink {
  DebuggerLink* next = nullptr;
  DebuggerLink* previous = nullptr;
  const char* object = nullptr;
  std::uint64_t bytes = 0;
};

/// While this object lives, a debugger knows the functions of an object file, even if the debugger attaches later.
class DebuggerEntry {
public:
  /// The sections of `object` must have the addresses at which they run.
  explicit DebuggerEntry(std::string object);
  DebuggerEntry(const DebuggerEntry&) = delete;
  DebuggerEntry& operator=(const DebuggerEntry&) = delete;
  ~DebuggerEntry();

private:
  std::string object_;
  DebuggerLink link_;
};

} // namespace espalier::detail
