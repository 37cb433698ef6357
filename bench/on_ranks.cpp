// Runs one workload, either on the ranks that `mpiexec` starts or in a plain process. The middle rank prints the median
// time of a call, the traffic that it sends in one call, and its peak memory.
#include "timing.hpp"

#include <espalier/mpi.hpp>

#include <fmt/format.h>
#include <sys/resource.h>

namespace {

constexpr std::int64_t side = 4096;
constexpr int jacobi_steps = 32;
constexpr int timed_calls = 15;

using Floats = es::Matrix<float>;

Floats jacobi_step(const Floats& grid) {
  return es::stencil(grid, es::boundary::clamp,
                     [](auto at) { return 0.25f * (at(-1, 0) + at(1, 0) + at(0, -1) + at(0, 1)); });
}

Work prepared(const es::Engine& engine, const std::string& name) {
  const auto on = [&](const auto& function, const auto&... arrays) -> Work {
    return [compiled = engine.compile(function), ... tensors = engine.run(arrays)] { compiled(tensors...); };
  };
  const auto grid = es::random_uniform<float>({side, side}, 1);
  const auto doubles = [](int seed) { return es::random_uniform(side * side, seed); };
  const auto integers = es::cast<int>(doubles(1) * 2e9);
  if (name == "jacobi") return on([](Floats start) { return es::iterate(jacobi_steps, start, jacobi_step); }, grid);
  if (name == "converging")
    return on(
        [](Floats start) {
          return es::iterate_until(start, es::converged(0.f) || es::n_times(jacobi_steps), jacobi_step);
        },
        grid);
  if (name == "transpose") return on([](Floats matrix) { return es::transpose(matrix); }, grid);
  if (name == "scan") return on([](es::Vector<int> values) { return es::scan(values, std::plus{}); }, integers);
  if (name == "sort") return on([](es::Vector<int> values) { return es::sort(values); }, integers);
  if (name == "histogram") return on([](es::Vector<int> values) { return es::histogram(values & 255, 256); }, integers);
  if (name == "differences")
    return on([](es::Vector<double> x, es::Vector<double> y) { return es::sum((x - y) * (x - y)); }, doubles(1),
              doubles(2));
  throw std::runtime_error("the workloads are jacobi, converging, transpose, scan, sort, histogram and differences");
}

void measure(const std::string& name, bool on_ranks) {
  const es::Options options{.disk_cache = false};
  const es::Engine engine = on_ranks ? es::mpi::engine(MPI_COMM_WORLD, options) : es::Engine(options);
  const Work work = prepared(engine, name);
  std::vector<double> seconds;
  for (int call = 0; call < 2 * timed_calls; ++call) {
    const double taken = seconds_for(work);
    if (call >= timed_calls) seconds.push_back(taken);
    engine.wait_idle();
  }
  const auto traffic = [&] { return on_ranks ? es::mpi::traffic(engine) : es::mpi::Traffic{}; };
  const es::mpi::Traffic before = traffic();
  work();
  const es::mpi::Traffic after = traffic();
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  if (on_ranks && es::mpi::rank(engine) != es::mpi::rank_count(engine) / 2) return;
  fmt::print("{:.6f} s, {} bytes in {} messages, {} collectives, arrays of {:.1f} MiB, a process of {} MiB\n",
             timing_of(seconds).median, after.bytes - before.bytes, after.messages - before.messages,
             after.collectives - before.collectives, static_cast<double>(engine.stats().peak_bytes) / (1 << 20),
             usage.ru_maxrss >> 10);
}

} // namespace

int main(int count, char** arguments) {
  try {
    if (count < 2) throw std::runtime_error("usage: on_ranks WORKLOAD [alone]");
    measure(arguments[1], /*on_ranks=*/count == 2);
  } catch (const std::exception& error) {
    std::fputs(fmt::format("on_ranks: {}\n", error.what()).c_str(), stderr);
    return 1;
  }
}
