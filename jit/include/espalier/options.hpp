// How an engine runs programs.
#pragma once

#include <espalier/progress.hpp>

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace espalier {
namespace detail::ranks {
class Group;
} // namespace detail::ranks

enum class Target : std::uint8_t { cpu, cuda, automatic, interpreter };

/// How the array work inside a function runs. Some work can run in only one way, and then does so regardless.
enum class NestedWork : std::uint8_t {
  automatic,   ///< The engine chooses, from the program and the lengths of the rows.
  flatten,     ///< Each operation runs over all rows at once.
  per_element, ///< One thread does all the work of a row.
  alternate,   ///< For Espalier's own tests, and may change: every other row goes each way.
};

struct Options {
  Target target = Target::cpu;
  int threads = 0;            ///< 0 leaves the choice to OpenMP.
  bool fuse = true;           ///< Otherwise each array node is one kernel and one array.
  bool specialize = true;     ///< Whether kernels are recompiled in the background for values that recur.
  bool disk_cache = true;     ///< Whether compiled programs are shared with other processes, through `cache_dir`.
  std::string cache_dir = {}; ///< If empty, it is `espalier` in the user's cache folder.
  /// The extents of a stencil's tiles on its last axes. The engine chooses any others.
  std::vector<std::int64_t> tile = {};
  int time_depth = 0;                  ///< How many steps of a loop run on one tile. 0 lets the engine choose.
  ProgressCallback progress = nullptr; ///< Called between the steps of loops over arrays, on the thread of the run.
  std::size_t cache_bytes = std::size_t{128} << 20; ///< The most bytes that `cache_dir` keeps.
  double specialize_after = 0.01; ///< The seconds that a kernel runs with the same values before it is specialized.
  bool profile = false;           ///< Whether each launch is timed, for `Engine::profile`.
  NestedWork nested_work = NestedWork::automatic;
  int device = 0; ///< The number of the GPU, as CUDA counts them.
  /// The processes that run each program together. See `mpi::engine`.
  std::shared_ptr<detail::ranks::Group> ranks = nullptr;
};

/// The options that `ESPALIER_TARGET`, `ESPALIER_DEVICE`, `ESPALIER_THREADS`, `ESPALIER_FUSE`, `ESPALIER_NESTED_WORK`,
/// `ESPALIER_SPECIALIZE`, `ESPALIER_DISK_CACHE`, `ESPALIER_CACHE_DIR` and `ESPALIER_PROFILE` give. Raises `FormatError`
/// for an invalid value.
Options options_from_environment();

} // namespace espalier
