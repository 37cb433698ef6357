// Runs, compiles and explains programs.
#pragma once

#include <espalier/compiled.hpp>
#include <espalier/fusion_comparison.hpp>
#include <espalier/options.hpp>
#include <espalier/profile.hpp>
#include <espalier/report.hpp>

namespace espalier {

struct Stats {
  std::size_t compilations = 0;    ///< Programs that a caller waited for.
  std::size_t specializations = 0; ///< Kernels compiled in the background.
  std::size_t disk_hits = 0;       ///< Programs that were read from the disk cache and not compiled.
  std::size_t launches = 0;
  std::size_t peak_bytes = 0;          ///< The most that this engine's arrays have held at once, results included.
  double compile_seconds = 0;          ///< How long callers waited for the optimizer and for machine code.
  std::size_t kernel_compilations = 0; ///< Kernels that a caller waited for. Equal ones count once.
};

struct CacheUsage {
  std::string folder;
  std::size_t entries = 0;
  std::size_t bytes = 0;
  std::string problem; ///< Why the folder is not used. It is empty if the folder is in use.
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
    const detail::Fields outputs = detail::outputs_of(x);
    detail::Table results = run_outputs(outputs);
    if constexpr (detail::holds_partial_struct<detail::staged_t<X>>())
      detail::note_struct_order(results, detail::struct_columns<X>(results), outputs);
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

  /// Runs a program fused and unfused, in turns, on two new engines that otherwise have this one's options.
  template <class... X> [[nodiscard]] FusionComparison compare_fusion(const X&... x) const {
    return compare_outputs((detail::outputs_of(x) + ...));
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
  /// Removes the disk cache's entries, and no other file. Programs in memory stay.
  void clear_cache() const;

private:
  [[nodiscard]] detail::Table run_outputs(const detail::Fields& outputs) const;
  [[nodiscard]] Report explain_outputs(const detail::Fields& outputs) const;
  [[nodiscard]] FusionComparison compare_outputs(const detail::Fields& outputs) const;

  std::shared_ptr<detail::EngineState> state_;
};

/// The engine of the free functions. It reads the environment on first use.
Engine& default_engine();

template <class... X> auto run(const X&... x) { return default_engine().run(x...); }
template <class F> auto compile(F function) { return default_engine().compile(std::move(function)); }
template <class... X> [[nodiscard]] Report explain(const X&... x) { return default_engine().explain(x...); }
template <class... X> [[nodiscard]] FusionComparison compare_fusion(const X&... x) {
  return default_engine().compare_fusion(x...);
}

} // namespace espalier
