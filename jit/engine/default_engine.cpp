// The engine of the free functions.
#include <espalier/engine.hpp>

#include <atomic>
#include <cstdio>

namespace espalier {
namespace {

std::atomic<const Engine*> profiled_default = nullptr;

[[gnu::destructor]] void show_default_profile() {
  if (const Engine* engine = profiled_default) std::fputs(engine->profile().text().c_str(), stderr);
}

Engine* make_default_engine() {
  auto* engine = new Engine(options_from_environment());
  if (engine->options().profile) profiled_default = engine;
  return engine;
}

} // namespace

// The engine is never destroyed, so that it still works in the destructors of other static objects.
Engine& default_engine() {
  static auto* const engine = make_default_engine();
  return *engine;
}

} // namespace espalier
