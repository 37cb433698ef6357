#include "support/configurations.hpp"

#include <cstdlib>
#include <filesystem>
#include <random>

namespace {

Gpu choose_gpu() noexcept {
  const char* setting = std::getenv("ESPALIER_TEST_GPU");
  const std::string_view wanted = setting != nullptr ? setting : "";
  if (wanted == "real") return Gpu::real;
  setenv("ESPALIER_CUDA_DRIVER", SIMULATOR, 1);
#ifdef NO_LIBDEVICE
  setenv("ESPALIER_LIBDEVICE", NO_LIBDEVICE, 0);
#endif
  return wanted == "none" || tests_ranks() ? Gpu::none : Gpu::simulated;
}

/// Each process starts with an empty disk cache. Its engines share that cache, so most programs are also tested after
/// being read from it.
class OwnCacheFolder {
public:
  OwnCacheFolder() noexcept {
    if (mkdtemp(path_.data()) == nullptr) std::abort();
    setenv("XDG_CACHE_HOME", path_.c_str(), 1);
    unsetenv("ESPALIER_CACHE_DIR");
  }
  OwnCacheFolder(const OwnCacheFolder&) = delete;
  ~OwnCacheFolder() {
    std::error_code ignored;
    if (std::getenv("ESPALIER_TEST_KEEP_CACHE") == nullptr) std::filesystem::remove_all(path_, ignored);
  }

private:
  std::string path_ = std::filesystem::temp_directory_path() / "espalier-test-XXXXXX";
};

const OwnCacheFolder cache_folder;

} // namespace

const Gpu tested_gpu = choose_gpu();

const es::Engine& gpu() {
  static const es::Engine engine({.target = es::Target::cuda});
  return engine;
}

es::Engine engine_for_cpu(const char* cpu, const es::Options& options) {
  if (std::getenv("ESPALIER_CPU") != nullptr) return tested_engine(options, Splits::without_tables);
  setenv("ESPALIER_CPU", cpu, 1);
  es::Engine engine = tested_engine(options, Splits::without_tables);
  unsetenv("ESPALIER_CPU");
  try {
    engine.run(es::iota(1));
  } catch (const es::DeviceError&) {
    engine = tested_engine(options, Splits::without_tables);
  }
  return engine;
}

const std::vector<Configuration>& every_configuration() {
  static const auto configurations = [] {
    std::vector<Configuration> all{
        {"interpreter", es::Engine({.target = es::Target::interpreter})},
        // Without `specialize`, even a small launch runs optimized code, and not quick code.
        {"fused, 1 thread", tested_engine({.threads = 1, .specialize = false})},
        {"fused, 7 threads", tested_engine({.threads = 7})},
        {"unfused, 2 threads", tested_engine({.threads = 2, .fuse = false}, Splits::some)},
        {"fused for AVX2, 3 threads", engine_for_cpu("x86-64-v3", {.threads = 3, .specialize = false})},
    };
    if (tested_gpu != Gpu::none) all.push_back({"GPU", es::Engine({.target = es::Target::cuda})});
    return all;
  }();
  return configurations;
}

std::vector<Configuration> compiled_configurations() {
  return {every_configuration().begin() + 1, every_configuration().end()};
}

void on_each(const std::vector<Configuration>& configurations, const std::function<void(const es::Engine&)>& test) {
  for (const Configuration& configuration : configurations) {
    INFO(configuration.name);
    test(configuration.engine);
  }
}

void on_each(const std::function<void(const es::Engine&)>& test) {
  if (tests_ranks()) {
    on_each({every_configuration().begin() + 2, every_configuration().end()}, test);
    return;
  }
#ifdef ESPALIER_SANITIZED
  std::vector<Configuration> chosen = every_configuration();
  chosen.erase(chosen.begin() + 4);
  chosen.erase(chosen.begin() + 1);
  on_each(chosen, test);
#else
  on_each(every_configuration(), test);
#endif
}

void require_everywhere(const std::function<std::string(const es::Engine&)>& problem, Here here) {
  on_each([&](const es::Engine& engine) {
    std::string found;
    try {
      found = problem(engine);
    } catch (const std::exception& error) {
      found = std::string("raised: ") + error.what();
    }
    INFO(std::string(here.file_name()), ":", here.line(), ": ", found);
    CHECK(found.empty());
  });
}

const Longs& awkward_sizes() {
  static const Longs sizes{0,  1,   2,   7,   8,   9,   15,  16,  17,  31,   32,   33,   63,    64,
                           65, 127, 128, 129, 255, 256, 257, 511, 513, 8191, 8192, 8193, 16385, 140001};
  return sizes;
}

Ints random_ints(std::int64_t count, int low, int high, unsigned seed) {
  std::mt19937 random(seed);
  Ints values(static_cast<std::size_t>(count));
  for (std::int32_t& value : values) value = std::uniform_int_distribution(low, high)(random);
  return values;
}
