// Runs, compiles and explains programs.
#pragma once

#include <espalier/compiled.hpp>
#include <espalier/profile.hpp>
#include <espalier/progress.hpp>
#include <espalier/report.hpp>

namespace espalier {
namespace detail::ranks {
class Group;
} // namespace detail::ranks

struct Options {
  Target target = Target::cpu;
  int threads = 0;            ///< 0 leaves the choice to OpenMP.
  bool fuse = true;           ///< Otherwise each array node is one kernel and one array.
  bool specialize = true;     ///< Whether kernels are compiled again, in the background, for values that keep coming.
  bool disk_cache = true;     ///< Whether compiled programs are shared with other processes, through `cache_dir`.
  std::string cache_dir = {}; ///< Empty for `espalier` in the user's cache folder.
  std::vector<std::int64_t> tile = {}; ///< The extents of a stencil's tiles, on its last axes. The rest are chosen.
  int time_depth = 0;                  ///< The steps of a loop that run on one tile. 0 lets the engine choose.
  ProgressCallback progress = nullptr; ///< Called between the steps of loops over arrays, on the thread of the run.
  std::size_t cache_bytes = std::size_t{128} << 20; ///< The most that `cache_dir` keeps.
  double specialize_after = 0.01; ///< The seconds that a kernel runs with the same values before it is specialized.
  bool profile = false;           ///< Whether each launch is timed, for `Engine::profile`.
  std::shared_ptr<detail::ranks::Group> ranks =
      nullptr; ///< The processes that run each program together. See `mpi::engine`.
};

struct Stats {
  std::size_t compilations = 0;    ///< Programs that a caller waited for.
  std::size_t specializations = 0; ///< Kernels compiled in the background.
  std::size_t disk_hits = 0;       ///< Programs that were read from the disk instead.
  std::size_t launches = 0;
  std::size_t peak_bytes = 0;          ///< The most that this engine's arrays have held at once, results included.
  double compile_seconds = 0;          ///< That callers waited for the optimizer and for machine code.
  std::size_t kernel_compilations = 0; ///< Kernels that a caller waited for. Equal ones count once.
};

struct CacheUsage {
  std::string folder;
  std::size_t entries = 0;
  std::size_t bytes = 0;
  std::string problem; ///< Why the folder is not used. Empty if it is.
};

/// Any number of threads may share an engine. Copies share its caches and its memory.
class Engine {
public:
  Engine();
  /// Raises `Error` for options that make no sense. A GPU is opened by the first run that needs it.
  explicit Engine(const Options& options);
  Engine(const Engine& other);
  Engine& operator=(const Engine& other);
  ~Engine();

  /// Gives a `T` for an `Exp<T>`, a `Tensor` for an array, and a `std::tuple` for several.
  template <class X> auto run(const X& x) const {
    detail::Table results = run_outputs(detail::outputs_of(x));
    return detail::collect<X>(results);
  }
  template <class X, class Y, class... More> auto run(const X& x, const Y& y, const More&... more) const {
    return run(std::tuple<X, Y, More...>{x, y, more...});
  }

  /// Traces and compiles a function whose parameters have types.
  template <class F> auto compile(F function) const {
    if constexpr (requires { std::function{function}; }) {
      return detail::compile_as(state_, function, static_cast<decltype(std::function{function})*>(nullptr));
    } else {
      static_assert(detail::never<F>, "espalier: compile reads the signature from the parameters, so they cannot be "
                                      "auto; write es::Vector<float> x or es::Exp<float> a");
    }
  }

  /// Plans a program without running it.
  template <class... X> [[nodiscard]] Report explain(const X&... x) const {
    return explain_outputs((detail::outputs_of(x) + ...));
  }

  [[nodiscard]] const Options& options() const;
  [[nodiscard]] Stats stats() const;
  /// Raises `Error` unless `Options::profile` is set.
  [[nodiscard]] RunProfile profile() const;
  void reset_profile() const;
  /// Waits until this engine compiles nothing in the background.
  void wait_idle() const;

  /// What the disk cache holds, from all programs that share its folder.
  [[nodiscard]] CacheUsage cache_usage() const;
  /// Removes its entries, and no other file. Programs in memory stay.
  void clear_cache() const;

private:
  [[nodiscard]] detail::Table run_outputs(const detail::Fields& outputs) const;
  [[nodiscard]] Report explain_outputs(const detail::Fields& outputs) const;

  std::shared_ptr<detail::EngineState> state_;
};

/// The options that `ESPALIER_TARGET`, `ESPALIER_THREADS`, `ESPALIER_FUSE`, `ESPALIER_SPECIALIZE`,
/// `ESPALIER_DISK_CACHE`, `ESPALIER_CACHE_DIR` and `ESPALIER_PROFILE` give. Raises `FormatError` for a value that means
/// nothing.
Options options_from_environment();

/// The engine of the free functions. It reads the environment on first use.
Engine& default_engine();

template <class... X> auto run(const X&... x) { return default_engine().run(x...); }
template <class F> auto compile(F function) { return default_engine().compile(std::move(function)); }
template <class... X> [[nodiscard]] Report explain(const X&... x) { return default_engine().explain(x...); }

} // namespace espalier
