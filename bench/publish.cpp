#include "publish.hpp"

#include "charts.hpp"
#include "machine.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <sstream>

namespace {

std::string machine_line(const Results& results) {
  return fmt::format("Measured on: {}. Times are medians of {} rounds. Copy bandwidth is {:.1f} GB/s.\n",
                     describe_machine(), results.rounds, results.copy_bandwidth / 1e9);
}

std::string bold_if_loss(double ratio) { return fmt::format("{0}{1}{0}", ratio > 1 ? "**" : "", ratio_text(ratio)); }

std::string headline_table(const std::vector<Measurement>& rows) {
  const auto time = [](const Timing& timing) {
    return fmt::format("{:.{}f}", timing.median * 1e3, timing.median < 0.1 ? 1 : 0);
  };
  std::string text = "| Workload | Espalier, ms | Hand-written C++, ms | Ratio | Fastest peer, ms | Ratio "
                     "| Compiling, ms |\n|---|--:|---|--:|---|--:|--:|\n";
  for (const Measurement& row : rows) {
    text += fmt::format("| {} | {} | {} ({}) | {} |", row.heading.headline, time(row.ours), time(*row.baseline),
                        row.heading.baseline, bold_if_loss(row.ratio()));
    const std::optional<std::string> peer = row.fastest_peer();
    text += peer ? fmt::format(" {} ({}) | {} |", time(row.peers.at(*peer)), *peer, bold_if_loss(row.ratio_to(*peer)))
                 : " | |";
    text += fmt::format(" {:.0f} |\n", row.cold_compile * 1e3);
  }
  return text;
}

/// Counts the losses in the full tables, so that the choice of headline rows cannot hide them.
std::string count_of_losses(const Results& results) {
  std::vector<double> to_baselines;
  std::vector<double> to_peers;
  for (const Measurement& row : results.workloads) {
    if (!row.peers.contains(row.heading.baseline)) to_baselines.push_back(row.ratio());
    for (const auto& peer : row.peers) to_peers.push_back(row.ratio_to(peer.first));
  }
  for (const Comparison& row : results.separate) {
    if (row.baseline) to_baselines.push_back(row.ratio());
  }
  const auto losses = [](const std::vector<double>& ratios) {
    return fmt::format("{} of {}", std::ranges::count_if(ratios, [](double ratio) { return ratio > 1; }),
                       ratios.size());
  };
  return fmt::format("In the [full tables](benchmarks.md), Espalier is slower in {} comparisons with a baseline, and "
                     "in {} comparisons with a peer.\n",
                     losses(to_baselines), losses(to_peers));
}

std::string baseline_table(const Results& results) {
  std::string text = comparison_header();
  for (const Comparison& row : results.workloads) text += comparison_cells(row);
  for (const Comparison& row : results.separate) text += comparison_cells(row);
  return text;
}

/// Returns an empty string if no suite was measured whole.
std::string summary_table(const std::vector<Summary>& rows) {
  std::string text = rows.empty() ? "" : "| Suite | Ratio | Must | Aim |\n|---|--:|--:|--:|\n";
  for (const Summary& row : rows) text += fmt::format("| {} | {} |\n", row.name, ratio_cells(row.ratio, row.targets));
  return text;
}

/// Returns an empty string if no peer was measured.
std::string peer_table(const std::vector<Measurement>& rows) {
  std::string text;
  for (const Measurement& row : rows) {
    if (row.peers.empty()) continue;
    text += "| " + row.heading.name + " |";
    for (const char* peer : peer_names)
      text += row.peers.contains(peer) ? " " + bold_if_loss(row.ratio_to(peer)) + " |" : " |";
    text += '\n';
  }
  if (text.empty()) return text;
  return fmt::format("| Our time over the peer's; losses are bold | {} |\n|---|{}\n{}", fmt::join(peer_names, " | "),
                     fmt::join(std::vector<std::string>(peer_names.size(), "--:|"), ""), text);
}

/// Returns an empty string if only separate rows were measured.
std::string detail_table(const Results& results) {
  if (results.workloads.empty()) return "";
  const auto mebibytes = [](std::size_t bytes) { return static_cast<double>(bytes) / (1 << 20); };
  std::string text = "| Workload | Unfused, ms | Share of copy bandwidth | Peak MiB | Unfused peak MiB "
                     "| Cold compile, ms | Warm compile, ms |\n|---|--:|--:|--:|--:|--:|--:|\n";
  for (const Measurement& row : results.workloads) {
    const std::string share =
        row.bytes_per_second > 0 ? fmt::format("{:.0f}%", 100 * row.bytes_per_second / results.copy_bandwidth) : "";
    text += fmt::format("| {} | {} | {} | {:.1f} | {} | {:.1f} | {:.2f} |\n", row.heading.name,
                        row.unfused ? milliseconds(*row.unfused) : "", share, mebibytes(row.peak_bytes),
                        row.unfused ? fmt::format("{:.1f}", mebibytes(row.unfused_peak_bytes)) : "",
                        row.cold_compile * 1e3, row.warm_compile * 1e3);
  }
  return text;
}

void write_file(const std::string& path, const std::string& text) {
  if (!(std::ofstream(path) << text << std::flush)) throw std::runtime_error("cannot write " + path);
}

/// Replaces what lies between `<!-- NAME -->` and `<!-- end of NAME -->` in the page, for each name in `sections`.
void replace_sections(const std::string& path, const std::map<std::string, std::string>& sections) {
  std::ostringstream page;
  page << std::ifstream(path).rdbuf();
  std::string text = page.str();
  for (const auto& [name, content] : sections) {
    const std::string opening = fmt::format("<!-- {} -->", name);
    const std::string closing = fmt::format("<!-- end of {} -->", name);
    const std::size_t first = text.find(opening);
    const std::size_t last = text.find(closing, first);
    if (last == std::string::npos)
      throw std::runtime_error(fmt::format("{} must contain {} followed by {}", path, opening, closing));
    text.replace(first, last - first, fmt::format("{}\n{}", opening, content));
  }
  write_file(path, text);
}

} // namespace

std::vector<Summary> summarize(const Suite& suite, std::span<const Measurement> rows) {
  double logarithms = 0;
  for (const Measurement& row : rows) logarithms += std::log(row.ratio());
  const auto name_of = [&](const Measurement& row) { return suite.workloads[&row - rows.data()].heading.name; };
  const auto worst = std::ranges::max_element(
      rows, {}, [&](const Measurement& row) { return name_of(row) == suite.apart ? 0 : row.ratio(); });
  const std::string but = suite.apart.empty() ? "" : " but " + suite.apart;
  return {{fmt::format("{}: geometric mean of {}", suite.name, rows.size()),
           std::exp(logarithms / static_cast<double>(rows.size())), suite.mean},
          {fmt::format("{}: worst{} ({})", suite.name, but, name_of(*worst)), worst->ratio(), suite.worst}};
}

std::string markdown(const Results& results) {
  std::string text = machine_line(results);
  for (const std::string& table : {baseline_table(results), summary_table(results.summaries),
                                   peer_table(results.workloads), detail_table(results)}) {
    if (!table.empty()) text += '\n' + table;
  }
  return text;
}

void write_figures(const Results& results, const std::string& folder) {
  replace_sections(folder + "/benchmarks.md", {{"machine", machine_line(results)},
                                               {"baselines", baseline_table(results)},
                                               {"suites", summary_table(results.summaries)},
                                               {"peers", peer_table(results.workloads)},
                                               {"details", detail_table(results)}});
  std::vector<Measurement> headlines = results.workloads;
  std::erase_if(headlines, [](const Measurement& row) { return row.heading.headline.empty(); });
  const std::string figures =
      fmt::format("![A bar chart of the ratios in the table below](performance.svg)\n\n{}\n{}\n{}",
                  headline_table(headlines), machine_line(results), count_of_losses(results));
  replace_sections(folder + "/performance.md", {{"figures", figures}});
  write_file(folder + "/performance.svg", headline_chart(headlines));
  write_file(folder + "/specialization.svg", specialization_chart(measure_specialization()));
}
