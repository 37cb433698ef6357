// A GPU simulator, in the form of a CUDA driver library. It runs a module's LLVM IR on the host, a fiber per thread.
// These are the controls that tests have over it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>

namespace simulator {

struct Controls {
  // Read when a device is opened.
  int devices = 1;
  int capability = 80;
  bool has_pools = true;
  int largest_pitch = 0x7fffffff;

  std::size_t memory_bytes = std::size_t{12} << 30;
  /// Decides the order of thread blocks and of threads. `ESPALIER_SIMULATOR_SEED` gives the first value.
  std::uint64_t seed = 1;
  /// Changes each module's IR as it is loaded.
  std::function<std::string(std::string)> tamper;
  /// What launching and loading give.
  int launch_status = 0, load_status = 0;

  // Counted by the simulator.
  std::size_t uploaded_bytes = 0, downloaded_bytes = 0, live_bytes = 0, live_modules = 0, waits = 0;
};

[[gnu::visibility("default")]] Controls& controls();
/// How many contexts the calling thread has pushed and not popped.
[[gnu::visibility("default")]] int context_depth();

} // namespace simulator
