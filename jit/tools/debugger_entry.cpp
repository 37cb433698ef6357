#include "tools/debugger_entry.hpp"

#include <pthread.h>

#include <memory>
#include <mutex>

namespace espalier::detail {

// NOLINTNEXTLINE(performance-enum-size): gdb sets the layout.
enum class DebuggerAction : std::uint32_t { none, add, remove };

/// gdb's `jit_descriptor`.
struct DebuggerList {
  std::uint32_t version = 1;
  DebuggerAction action = DebuggerAction::none;
  DebuggerLink* changed = nullptr;
  DebuggerLink* first = nullptr;
};

extern "C" {
[[gnu::used]] constinit DebuggerList espalier_debugger_list;
/// A debugger stops here and reads the list.
[[gnu::used, gnu::noinline]] void espalier_debugger_notice() { asm volatile("" ::: "memory"); }
}

// gdb looks for these two global names in each library. If we exported them plainly, another LLVM in the process would
// bind to them, and would change our list under its own lock. So they get a symbol version that is not the default, to
// which the loader binds nothing.
asm(".symver espalier_debugger_list, __jit_debug_descriptor@ESPALIER_DEBUGGER\n"
    ".symver espalier_debugger_notice, __jit_debug_register_code@ESPALIER_DEBUGGER");

namespace {

// The child of a `fork` may inherit the mutex locked, so it gets a new one. The list is still consistent, because each
// change to the chain of `next` is one store.
std::mutex& debugger_mutex() {
  static std::mutex mutex;
  [[maybe_unused]] static const int handler = pthread_atfork(nullptr, nullptr, [] { std::construct_at(&mutex); });
  return mutex;
}

void tell_debugger(DebuggerAction action, DebuggerLink& link) {
  espalier_debugger_list.action = action;
  espalier_debugger_list.changed = &link;
  espalier_debugger_notice();
  espalier_debugger_list.action = DebuggerAction::none;
}

} // namespace

DebuggerEntry::DebuggerEntry(std::string object)
    : object_(std::move(object)), link_{.object = object_.data(), .bytes = object_.size()} {
  const std::scoped_lock lock(debugger_mutex());
  link_.next = espalier_debugger_list.first;
  if (link_.next != nullptr) link_.next->previous = &link_;
  espalier_debugger_list.first = &link_;
  tell_debugger(DebuggerAction::add, link_);
}

DebuggerEntry::~DebuggerEntry() {
  const std::scoped_lock lock(debugger_mutex());
  DebuggerLink** place = &espalier_debugger_list.first;
  while (*place != &link_) place = &(*place)->next;
  *place = link_.next;
  if (link_.next != nullptr) link_.next->previous = link_.previous;
  tell_debugger(DebuggerAction::remove, link_);
}

} // namespace espalier::detail
