// A GPU simulator, in the form of a CUDA driver library. It runs a module's LLVM IR or its PTX on the host, a fiber per
// thread. These are the controls that tests have over it.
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
  /// Whether new modules run as PTX. It starts as set if `ESPALIER_SIMULATOR_RUNS_PTX` is.
  bool runs_ptx = false;
  /// Changes each module's IR, or its PTX if that runs, as it is loaded.
  std::function<std::string(std::string)> tamper;
  /// What launching and loading give.
  int launch_status = 0, load_status = 0;

  // Counted by the simulator.
  std::size_t uploaded_bytes = 0, downloaded_bytes = 0, live_bytes = 0, live_modules = 0, waits = 0;
  std::size_t global_atomics = 0, global_bytes = 0; ///< Its kernels' atomics, and the bytes of their plain accesses.
  /// While `counts_sectors` is set, the 32-byte sectors that the warps' accesses to global memory touch. This assumes
  /// that the threads of a warp make their accesses in the same order.
  bool counts_sectors = false;
  std::size_t sectors = 0;
  std::size_t stale_uses = 0; ///< The calls that were given a handle or an address from before a reset.
};

[[gnu::visibility("default")]] Controls& controls();
/// Does to a device what `cudaDeviceReset` does.
[[gnu::visibility("default")]] void reset(int device);
/// How many contexts the calling thread has pushed and not popped.
[[gnu::visibility("default")]] int context_depth();

} // namespace simulator
