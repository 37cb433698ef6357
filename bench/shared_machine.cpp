// The command behind `./dev shared`. It times each kind of parallel work alone, and beside one process that is always
// busy. Given arguments, it measures only the rows whose names contain one of them.
#include <espalier/espalier.hpp>

#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <iostream>

namespace es = espalier;

namespace {

using Work = std::function<void()>;

constexpr int rounds = 3;
constexpr std::chrono::milliseconds sample_length{400};

class BusyProcess {
public:
  BusyProcess() : id_(fork()) {
    if (id_ < 0) throw std::runtime_error("cannot start a process");
    if (id_ > 0) return;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (volatile bool goes_on = true; goes_on;) {}
  }
  BusyProcess(const BusyProcess&) = delete;
  BusyProcess& operator=(const BusyProcess&) = delete;
  ~BusyProcess() {
    kill(id_, SIGKILL);
    waitpid(id_, nullptr, 0);
  }

private:
  pid_t id_;
};

/// This takes the mean, because a median or a minimum would hide the few calls that wait for a whole time slice.
double mean_microseconds(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  for (int calls = 1;; ++calls) {
    work();
    const std::chrono::duration<double, std::micro> taken = std::chrono::steady_clock::now() - start;
    if (taken >= sample_length) return taken.count() / calls;
  }
}

void measure_row(const std::string& name, const Work& work) {
  mean_microseconds(work);
  es::default_engine().wait_idle();
  double alone = 0;
  double beside = 0;
  for (int round = 0; round < rounds; ++round) {
    // After sharing a core, the engine works without its other threads for a moment, so discard the first sample.
    mean_microseconds(work);
    alone += mean_microseconds(work) / rounds;
    const BusyProcess busy;
    work(); // After a fork, the first write to each page is slow.
    beside += mean_microseconds(work) / rounds;
  }
  std::cout << fmt::format("| {} | {:.2f} | {:.2f} | {:.2f} |\n", name, alone, beside, beside / alone) << std::flush;
}

es::Vector<int> distances_from_first(es::Vector<es::Vector<int>> neighbors) {
  const auto start = std::tuple{es::update(es::fill(neighbors.size(), -1), 0, 0), es::use({0}), es::Exp<int>(1)};
  const auto step = [&](auto state) {
    const auto distances = std::get<0>(state);
    const auto level = std::get<2>(state);
    const auto reached = es::concat(es::gather(neighbors, std::get<1>(state)));
    const auto next = es::unique(es::filter(reached, [&](auto vertex) { return distances[vertex] < 0; }));
    return std::tuple{es::scatter(distances, next, level), next, level + 1};
  };
  return std::get<0>(es::while_loop(start, [](auto state) { return std::get<1>(state).size() > 0; }, step));
}

/// This search has thousands of steps with little work in each, so it exposes the cost of waiting for other threads.
Work search_of_grid() {
  constexpr int side = 1500;
  std::vector<int> offsets{0};
  std::vector<int> targets;
  for (int vertex = 0; vertex < side * side; ++vertex) {
    if (vertex >= side) targets.push_back(vertex - side);
    if (vertex % side > 0) targets.push_back(vertex - 1);
    if (vertex % side + 1 < side) targets.push_back(vertex + 1);
    if (vertex + side < side * side) targets.push_back(vertex + side);
    offsets.push_back(static_cast<int>(targets.size()));
  }
  const auto program = distances_from_first(es::from_offsets(es::use(targets), es::use(offsets)));
  const auto found = es::run(program);
  for (int vertex = 0; vertex < side * side; ++vertex) {
    if (found[vertex] != (vertex / side) + (vertex % side)) throw std::runtime_error("a distance is wrong");
  }
  return [program] { es::run(program); };
}

template <class F> std::function<Work()> calls_on(std::int64_t size, F function) {
  return [=]() -> Work {
    return
        [compiled = es::compile(function), values = es::run(es::random_uniform<float>(size, 1))] { compiled(values); };
  };
}

std::vector<std::pair<std::string, std::function<Work()>>> shared_workloads() {
  using Floats = es::Vector<float>;
  const auto average = [](auto at) { return (at(-1, 0) + at(1, 0) + at(0, -1) + at(0, 1)) * 0.25F; };
  const auto square = [](const Floats& v) { return es::reshape(v, {2048, 2048}); };
  const auto smooth = [=](const es::Matrix<float>& m) { return es::stencil(m, es::boundary::clamp, average); };
  const auto scaled = [](Floats v) { return v * 2 + 1; };
  const auto normalized = [](const Floats& v) -> Floats { return v / es::maximum(v); };
  return {
      {"Breadth-first search of a 1500² grid", search_of_grid},
      {"Map of 8 elements", calls_on(8, scaled)},
      {"Map of 2¹⁷ elements", calls_on(1 << 17, scaled)},
      {"Map of 2²³ elements", calls_on(1 << 23, scaled)},
      {"Loop of 100 folds and maps of 2¹⁷",
       calls_on(1 << 17, [=](Floats v) { return es::iterate(100, v, normalized); })},
      {"Scan of 2²³", calls_on(1 << 23, [](Floats v) { return es::scan(v, std::plus{}); })},
      {"Sort of 2²⁰", calls_on(1 << 20, [](Floats v) { return es::sort(v); })},
      {"Distinct keys of 2²⁰",
       calls_on(1 << 20, [](Floats v) { return es::unique(es::cast<int>(v * 1e9F) & ~0xFFFF); })},
      {"Tiles of 32 steps on 2048²", calls_on(1 << 22, [=](Floats v) { return es::iterate(32, square(v), smooth); })},
      {"Sweep of 2048²",
       calls_on(1 << 22, [=](Floats v) { return es::sweep(square(v), es::boundary::clamp, average); })},
  };
}

} // namespace

int main(int count, char** arguments) {
  const std::vector<std::string> words(arguments + 1, arguments + count);
  std::cout << "| Work | Alone, µs | Beside one busy process, µs | Ratio |\n|---|--:|--:|--:|\n";
  try {
    for (const auto& workload : shared_workloads()) {
      const auto is_named = [&](const std::string& word) { return workload.first.find(word) != std::string::npos; };
      if (words.empty() || std::ranges::any_of(words, is_named)) measure_row(workload.first, workload.second());
    }
  } catch (const std::exception& error) {
    std::cerr << "shared_machine: " << error.what() << '\n';
    return 1;
  }
}
