// The GPU benchmarks. The data is already in device memory when timing starts. Our results and those of CUB and cuBLAS
// are first checked against the CPU's.
#include "../../examples/black_scholes.hpp"
#include "../command.hpp"
#include "../timing.hpp"
#include "baselines.hpp"
#include "programs.hpp"

#include <CLI/CLI.hpp>
#include <dlfcn.h>

#include <iostream>
#include <sstream>

namespace {

struct Request {
  std::string baselines, peers;
  std::vector<std::string> rows;
  int rounds = 21;
  bool check = false;

  [[nodiscard]] bool wants(const std::string& row) const { return rows.empty() || std::ranges::count(rows, row) > 0; }
};

template <class T, int R> auto as_doubles(const es::Tensor<T, R>& result) {
  return es::cast<double>(es::flatten(es::use(result)));
}
es::Vector<double> as_doubles(float result) { return es::fill(1, double{result}); }
template <class A, class B> auto as_doubles(const std::tuple<A, B>& result) {
  return es::concat(as_doubles(std::get<0>(result)), as_doubles(std::get<1>(result)));
}

class Bench {
public:
  explicit Bench(Request request) : request_(std::move(request)) {
    if (request_.check) return;
    library_ = dlopen(request_.baselines.c_str(), RTLD_NOW);
    if (library_ == nullptr) throw std::runtime_error(dlerror());
    // The CUDA runtime sees only real devices, so this check prevents timing the simulator by mistake.
    const char* name = find<decltype(baseline_device_name)>("baseline_device_name")();
    if (name == nullptr || std::getenv("ESPALIER_CUDA_DRIVER") != nullptr)
      throw std::runtime_error("timing needs a real GPU");
    std::cout << name << ". Medians of " << request_.rounds << " rounds.\n\n" << comparison_header();
  }

  void against_cub() {
    const std::int64_t n = std::int64_t{1} << (request_.check ? 18 : 28);
    const auto x = gpu_.run(es::random_uniform<float>(n, 1));
    const auto y = gpu_.run(es::random_uniform<float>(n, 2));
    const auto ints = gpu_.run(es::cast<std::int32_t>(es::floor(es::use(x) * 200 - 99)));
    const auto bytes = gpu_.run(es::cast<std::uint8_t>(es::use(y) * 256));
    using Floats = es::Vector<float>;
    using Ints = es::Vector<std::int32_t>;
    using Bytes = es::Vector<std::uint8_t>;
    const auto against = [](const std::string& name) { return Heading{name + ", 2^28", "CUB", 1.25, 1}; };
    library_row<decltype(baseline_map)>(
        "map", against("2x + y, float"), [](Floats a, Floats b) { return (2 * a) + b; }, x, y);
    library_row<decltype(baseline_fold)>("fold", against("Sum, float"), [](Floats a) { return es::sum(a); }, x);
    library_row<decltype(baseline_scan)>(
        "scan", against("Inclusive scan, int32"), [](Ints a) { return es::scan(a, std::plus{}); }, ints);
    library_row<decltype(baseline_filter)>(
        "filter", against("Filter of a random half, int32"),
        [](Ints a) { return es::filter(a, [](auto e) { return e > 0; }); }, ints);
    library_row<decltype(baseline_histogram)>(
        "histogram", against("Histogram of bytes"), [](Bytes a) { return es::histogram(a, 256); }, bytes);
    const auto keys = es::random_uniform(request_.check ? n / 16 : n, 3) * 0x1p32 - 0x1p31;
    library_row<decltype(baseline_sort_ints)>(
        "sort_ints", against("Sort, random int32"), [](Ints a) { return es::sort(a); },
        gpu_.run(es::cast<std::int32_t>(keys)));
    library_row<decltype(baseline_sort_floats)>(
        "sort_floats", against("Sort, random float"), [](Floats a) { return es::sort(a); },
        gpu_.run(es::cast<float>(keys)));
    library_row<decltype(baseline_sort_bytes)>(
        "sort_bytes", against("Sort, random bytes"), [](Bytes a) { return es::sort(a); }, bytes);
  }

  void against_cublas() {
    const std::int64_t side = request_.check ? 128 : 4096;
    const auto matrix = [&](int seed) { return gpu_.run(es::random_uniform<float>({side, side}, seed)); };
    library_row<decltype(baseline_matmul)>("matmul", {"matmul, 4096², float", "cuBLAS, without tensor cores", 1.5, 1.1},
                                           gpu_programs::product, matrix(5), matrix(6));
    // For a symmetric matrix, the gradient is the product itself.
    const auto half = es::use(matrix(7));
    library_row<decltype(baseline_matmul)>("matmul", {"Gradient of that matmul", "cuBLAS, without tensor cores"},
                                           gpu_programs::product_gradient, gpu_.run(half + es::transpose(half)),
                                           matrix(6));
  }

  /// No library has these programs.
  void against_cpu() {
    namespace programs = gpu_programs;
    const std::int64_t side = request_.check ? 64 : 4096;
    const std::int64_t n = side * side;
    const auto grid = gpu_.run(es::random_uniform<float>({side, side}, 8));
    const auto x = gpu_.run(es::random_uniform<float>(n, 9));
    const auto skewed = gpu_.run(es::cast<std::int32_t>(es::pow(es::random_uniform<double>(n, 10), 8) * 1e6));
    const auto offsets = gpu_.run(es::exclusive_scan(es::iota(n / 16) % 32, 0, std::plus{}));
    cpu_row("jacobi_gradient", "Gradient of 32 Jacobi steps, 4096², float", programs::jacobi_gradient, grid);
    cpu_row("drawdowns", "Largest drawdown of each of 2^20 ragged rows", programs::drawdowns, x, offsets);
    cpu_row("rewriting", "Folding constants in a forest of 2^24 nodes", programs::folded_sums, skewed);
    cpu_row("column_scan", "Scan down the columns of 4096², float", programs::column_scan, grid);
    cpu_row("largest_at", "Scatter with max to skewed places, 2^24", programs::largest_at, skewed, x);
    cpu_row("sums_by_key", "Sums by skewed keys, 2^24, float", programs::sums_by_key, skewed, x);
  }

  void against_jax() {
    const std::int64_t side = request_.check ? 64 : 4096;
    const auto between = [&](double low, double high, int seed) {
      return gpu_.run((es::random_uniform<double>(side * side, seed) * (high - low)) + low);
    };
    jax_row("black_scholes", side, "Black-Scholes, 2^24, double", black_scholes, between(50, 150, 1),
            between(50, 150, 2), between(0.5, 5, 3));
    jax_row("jacobi", side, "32 Jacobi steps, 4096², float", gpu_programs::jacobi,
            gpu_.run(es::random_uniform<float>({side, side}, 4)));
  }

  [[nodiscard]] bool has_failed() const { return has_failed_; }

private:
  /// Reports a failed row and carries on, so that one failure does not cost the measurements of the other rows.
  void note_failure(const std::string& name, const std::exception& error) {
    std::cerr << name << ": " << error.what() << '\n';
    has_failed_ = true;
  }

  template <class Function> Function* find(const std::string& name) const {
    void* function = dlsym(library_, name.c_str());
    if (function == nullptr) throw std::runtime_error("the baselines lack " + name);
    return reinterpret_cast<Function*>(function);
  }

  void require_close(const es::Vector<double>& found, const es::Vector<double>& wanted, const std::string& name) const {
    if (!cpu_.run(es::all(es::abs(found - wanted) <= 1e-5 * (1 + es::abs(wanted)))))
      throw std::runtime_error("wrong result: " + name);
  }

  /// Checks the GPU's result against the CPU's. Returns the call to time, and the CPU's result.
  template <class F, class... X>
  std::pair<Work, es::Vector<double>> checked(const std::string& name, F function, const X&... inputs) const {
    const auto call = [=, compiled = gpu_.compile(function)] { return compiled(inputs...); };
    const es::Vector<double> wanted = as_doubles(cpu_.compile(function)(inputs...));
    require_close(as_doubles(call()), wanted, name);
    return {call, wanted};
  }

  template <class Baseline, class F, class X, class... More>
  void library_row(const std::string& word, const Heading& heading, F function, const X& x, const More&... more) try {
    if (!request_.wants(word)) return;
    const auto [ours, wanted] = checked(heading.name, function, x, more...);
    if (request_.check) return;
    const auto theirs = [&, baseline = find<Baseline>("baseline_" + word)] {
      return baseline(x.device_data(), more.device_data()..., x.shape()[0]);
    };
    require_close(es::cast<double>(es::borrow(es::DeviceSpan(theirs(), cpu_.run(wanted.size())))), wanted,
                  "the baseline of " + heading.name);
    const std::vector<Timing> timings = interleave({ours, theirs}, request_.rounds);
    std::cout << comparison_cells({heading, timings[0], timings[1]}) << std::flush;
  } catch (const std::exception& error) {
    note_failure(heading.name, error);
  }

  template <class F, class... X>
  void jax_row(const std::string& word, std::int64_t side, const std::string& name, F function,
               const X&... inputs) try {
    if (!request_.wants(word)) return;
    const Work ours = checked(name, function, inputs...).first;
    if (request_.check) return;
    Comparison row{{name, "JAX, in its own process", 1.1, 0.8}, interleave({ours}, request_.rounds)[0], std::nullopt};
    if (!request_.peers.empty()) {
      std::istringstream lines(output_of("JAX_PLATFORMS=cuda XLA_PYTHON_CLIENT_PREALLOCATE=false python3 " +
                                         for_shell(request_.peers) + " " + word + " " + std::to_string(side) + " " +
                                         std::to_string(request_.rounds)));
      row.baseline = timing_of({std::istream_iterator<double>(lines), {}});
    }
    std::cout << comparison_cells(row) << std::flush;
  } catch (const std::exception& error) {
    note_failure(name, error);
  }

  template <class F, class... X>
  void cpu_row(const std::string& word, const std::string& name, F function, const X&... inputs) try {
    if (!request_.wants(word)) return;
    const Work ours = checked(name, function, inputs...).first;
    if (request_.check) return;
    const Work on_cpu = [=, compiled = cpu_.compile(function)] { compiled(inputs...); };
    const std::vector<Timing> timings = interleave({ours, on_cpu}, request_.rounds);
    std::cout << comparison_cells({{name, "Espalier on this machine's CPU"}, timings[0], timings[1]}) << std::flush;
  } catch (const std::exception& error) {
    note_failure(name, error);
  }

  Request request_;
  es::Engine gpu_{{.target = es::Target::cuda}};
  es::Engine cpu_;
  void* library_ = nullptr;
  bool has_failed_ = false;
};

} // namespace

int main(int count, char** arguments) {
  Request request;
  CLI::App command("Measures Espalier on a GPU, beside CUB, cuBLAS and JAX.");
  command.add_option("rows", request.rows, "Only these rows, such as scan, sort_floats or jacobi");
  command.add_option("--rounds", request.rounds, "How many times each program is timed")->check(CLI::PositiveNumber);
  CLI::Option_group* mode = command.add_option_group("mode");
  mode->add_option("--baselines", request.baselines, "The library that was built from baselines.cu");
  mode->add_flag("--check", request.check, "Only check the results, on small arrays");
  mode->require_option(1);
  command.add_option("--peers", request.peers, "The path of peers.py, to measure JAX too");
  CLI11_PARSE(command, count, arguments);
  try {
    Bench bench(request);
    bench.against_cub();
    bench.against_cublas();
    bench.against_jax();
    bench.against_cpu();
    return bench.has_failed() ? 1 : 0;
  } catch (const std::exception& error) {
    std::cerr << "gpu_bench: " << error.what() << '\n';
    return 1;
  }
}
