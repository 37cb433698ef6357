// The command behind `./dev bench`.
#include "publish.hpp"
#include "startup.hpp"

#include <CLI/CLI.hpp>

#include <cctype>
#include <iostream>

namespace {

struct Request {
  std::vector<std::string> words;
  int rounds = 31;
  bool peers = false, write = false, check = false, explain = false;

  [[nodiscard]] bool wants(const Heading& heading) const {
    const auto is_in_name = [&](const std::string& word) {
      const auto lower = [](unsigned char letter) { return std::tolower(letter); };
      return !std::ranges::search(heading.name, word, {}, lower, lower).empty();
    };
    if (!words.empty() && std::ranges::none_of(words, is_in_name)) return false;
    std::cerr << heading.name << '\n';
    return true;
  }
};

/// Measures, checks or explains the workloads that run in this process. Returns how many were wanted.
int run_workloads(const Request& request, std::size_t side, Results& results) {
  int wanted = 0;
  const auto run_one = [&](const Workload& workload) {
    if (!request.wants(workload.heading)) return;
    ++wanted;
    if (request.explain) {
      std::cout << plan_and_profile(workload) << '\n' << std::flush;
    } else if (request.check) {
      check_results(workload);
    } else {
      results.workloads.push_back(measure(workload, request.rounds, request.peers));
    }
  };
  for (const auto group : {core_workloads, nested_workloads, tree_workloads, expression_workloads, grid_workloads,
                           adaptive_workloads, primitive_workloads, derivative_workloads})
    std::ranges::for_each(group(side), run_one);
  std::vector<Suite> suites = dense_suites();
  std::ranges::move(irregular_suites(side), std::back_inserter(suites));
  std::ranges::move(derivative_suites(side), std::back_inserter(suites));
  for (const Suite& suite : suites) {
    const std::size_t first = results.workloads.size();
    for (Workload workload : suite.workloads) {
      workload.heading.name.insert(0, suite.name + ": ");
      run_one(workload);
    }
    const auto rows = std::span(results.workloads).subspan(first);
    if (rows.size() == suite.workloads.size())
      std::ranges::copy(summarize(suite, rows), std::back_inserter(results.summaries));
  }
  return wanted;
}

void run(const Request& request) {
  const std::size_t side = request.check ? 1024 : 4096;
  const bool times = !request.check && !request.explain;
  Results results;
  results.rounds = request.rounds;
  if (times) results.copy_bandwidth = copy_bandwidth(side * side, request.rounds);
  const int wanted = run_workloads(request, side, results);
  if (!times && wanted == 0) throw std::runtime_error("no workload has such a name");
  if (!times) return;
  std::vector<SeparateRow> separate{blur_against_halide(request.peers)};
  std::ranges::copy(ranks_against_threads(), std::back_inserter(separate));
  std::ranges::copy(tree_command_costs(), std::back_inserter(separate));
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
      command.add_option("words", request.words, "Only the workloads whose names contain one of these, in either case");
  command.add_option("--rounds", request.rounds, "How many times each program is timed")->check(CLI::PositiveNumber);
  CLI::Option* peers = command.add_flag("--peers", request.peers, "Measure other libraries too");
  command.add_flag("--write", request.write, "Put the figures in docs/performance.md and docs/benchmarks.md")
      ->excludes(words)
      ->needs(peers);
  command.add_flag("--check", request.check, "Only check the results, on small arrays where sizes are free");
  command.add_flag("--explain", request.explain, "Only print the plan and the profile of each workload");
  CLI11_PARSE(command, count, arguments);
  try {
    run(request);
  } catch (const std::exception& error) {
    std::cerr << "bench: " << error.what() << '\n';
    return 1;
  }
}
