// The command behind `./dev bench`.
#include "publish.hpp"
#include "startup.hpp"

#include <CLI/CLI.hpp>

#include <iostream>

namespace {

struct Request {
  std::vector<std::string> words;
  int rounds = 31;
  bool peers = false, write = false, check = false;

  [[nodiscard]] bool wants(const Heading& heading) const {
    const auto is_in_name = [&](const std::string& word) { return heading.name.find(word) != std::string::npos; };
    if (!words.empty() && std::ranges::none_of(words, is_in_name)) return false;
    std::cerr << heading.name << '\n';
    return true;
  }
};

void run(const Request& request) {
  const std::size_t side = request.check ? 1024 : 4096;
  const int rounds = request.check ? 1 : request.rounds;
  Results results{
      .copy_bandwidth = copy_bandwidth(side * side, rounds), .rounds = rounds, .workloads = {}, .separate = {}};
  for (const auto group : {core_workloads, nested_workloads, tree_workloads, grid_workloads, adaptive_workloads}) {
    for (const Workload& workload : group(side)) {
      if (request.wants(workload.heading)) results.workloads.push_back(measure(workload, rounds, request.peers));
    }
  }
  if (request.check) return;
  std::vector<SeparateRow> separate{blur_against_halide(request.peers)};
  std::ranges::copy(ranks_against_threads(), std::back_inserter(separate));
  std::ranges::copy(startup_costs(request.peers), std::back_inserter(separate));
  for (const SeparateRow& row : separate) {
    if (request.wants(row.heading)) results.separate.push_back(row.measure(row.heading));
  }
  if (results.workloads.empty() && results.separate.empty()) throw std::runtime_error("no workload has such a name");
  std::cout << '\n' << markdown(results);
  if (request.write) write_figures(results, SOURCE_FOLDER "/docs");
}

} // namespace

int main(int count, char** arguments) {
  Request request;
  CLI::App command("Measures Espalier beside hand-written baselines.");
  CLI::Option* words =
      command.add_option("words", request.words, "Only the workloads whose names contain one of these");
  command.add_option("--rounds", request.rounds, "How many times each program is timed")->check(CLI::PositiveNumber);
  CLI::Option* peers = command.add_flag("--peers", request.peers, "Measure other libraries too");
  command.add_flag("--write", request.write, "Put the figures in docs/performance.md and docs/benchmarks.md")
      ->excludes(words)
      ->needs(peers);
  command.add_flag("--check", request.check, "Only check the results, on small arrays");
  CLI11_PARSE(command, count, arguments);
  try {
    run(request);
  } catch (const std::exception& error) {
    std::cerr << "bench: " << error.what() << '\n';
    return 1;
  }
}
