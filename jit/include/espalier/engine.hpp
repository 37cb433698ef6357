// Runs, compiles and explains programs.
#pragma once

#include <espalier/compiled.hpp>
#include <espalier/progress.hpp>
#include <espalier/report.hpp>

namespace espalier {

struct Options {
  Target target = Target::cpu;
  int threads = 0;        ///< 0 leaves the choice to OpenMP.
  bool fuse = true;       ///< Otherwise each array node is one kernel and one array.
  bool specialize = true; ///< Whether a kernel may be compiled again for a short last axis.
  bool disk_cache = true; ///< Has no effect: compiled programs are kept in memory only.
  std::string cache_dir = {};
  std::vector<std::int64_t> tile = {}; ///< The extents of a stencil's tiles, on its last axes. The rest are chosen.
  int time_depth = 0;                  ///< The steps of a loop that run on one tile. 0 lets the engine choose.
  ProgressCallback progress = nullptr; ///< Called between the steps of loops over arrays, on the thread of the run.
};

struct Stats {
  std::size_t compilations = 0;    ///< Programs that a caller waited for.
  std::size_t specializations = 0; ///< Kernels compiled again for a short last axis.
  std::size_t disk_hits = 0;
  std::size_t launches = 0;
  std::size_t peak_bytes = 0; ///< The most that this engine's arrays have held at once, results included.
  double compile_seconds = 0; ///< Spent optimizing programs and making machine code.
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
  template <class X> auto run(const X& x) const { return detail::collect<X>(run_outputs(detail::outputs_of(x))); }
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
  /// Waits for compilation in the background, of which this engine starts none.
  void wait_idle() const {}

private:
  [[nodiscard]] detail::Table run_outputs(const detail::Fields& outputs) const;
  [[nodiscard]] Report explain_outputs(const detail::Fields& outputs) const;

  std::shared_ptr<detail::EngineState> state_;
};

/// The options that `ESPALIER_TARGET`, `ESPALIER_THREADS`, `ESPALIER_FUSE` and `ESPALIER_CACHE_DIR` give. Raises
/// `FormatError` for a value that means nothing.
Options options_from_environment();

/// The engine of the free functions. It reads the environment on first use.
Engine& default_engine();

template <class... X> auto run(const X&... x) { return default_engine().run(x...); }
template <class F> auto compile(F function) { return default_engine().compile(std::move(function)); }
template <class... X> [[nodiscard]] Report explain(const X&... x) { return default_engine().explain(x...); }

} // namespace espalier
