// Fails each allocation of a buffer in turn. Only where the pool keeps no small blocks, as under the sanitizers, does
// each of those reach the C library.
#include "support/kernel_kinds.hpp"

#include <atomic>
#include <cstdlib>

namespace {

constexpr int plenty = 1 << 30;
/// Counts down. A buffer is refused while it is between -`refusals_in_a_row` and -1.
std::atomic<int> buffers_left = plenty;
std::atomic<int> refusals_in_a_row = 0;

/// Gives false once the program needs no more than `granted` buffers.
bool runs_out(const KernelKind& kind, es::Options options, int granted, int refusals) {
  options.specialize = false;
  const es::Engine engine(options);
  refusals_in_a_row = refusals;
  buffers_left = granted;
  std::optional<es::Tensor<int, 1>> result;
  try {
    result = engine.run(kind.program);
  } catch (const es::MemoryError& error) {
    CHECK(std::string(error.what()).find("cannot allocate") != std::string::npos);
  }
  const bool was_refused = buffers_left.exchange(plenty) < 0;
  CHECK((result || was_refused));
  CHECK(((result ? *result : engine.run(kind.program)).to_vector() == kind.wanted));
  return was_refused;
}

} // namespace

// Takes the place of the C library's. Nothing but a buffer is aligned to a cache line.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" void* aligned_alloc(std::size_t alignment, std::size_t bytes) noexcept {
  if (const int left = alignment >= 64 ? --buffers_left : 0; left < 0 && left >= -refusals_in_a_row) return nullptr;
  void* memory = nullptr;
  return posix_memalign(&memory, std::max(alignment, sizeof memory), bytes) == 0 ? memory : nullptr;
}

TEST_CASE("a buffer that cannot be had raises MemoryError, and the engine goes on") {
  for (const KernelKind& kind : kernel_kinds()) {
    INFO(kind.name);
    int granted = 0;
    // The pool asks twice for a large block.
    while (runs_out(kind, {.threads = 2}, granted, granted % 2 == 0 ? 2 : plenty)) ++granted;
    CHECK(granted > 0);
  }
}
