#include "publish.hpp"

#include "baselines.hpp"
#include "charts.hpp"

#include <fmt/format.h>

#include <fstream>
#include <sstream>

namespace {

std::string processor() {
  std::ifstream info("/proc/cpuinfo");
  std::string name = "an unnamed processor";
  for (std::string line; std::getline(info, line);) {
    if (line.starts_with("model name")) name = line.substr(line.find(':') + 2);
    if (!line.starts_with("flags")) continue;
    const auto has = [&](const char* flag) { return line.find(flag) != std::string::npos; };
    return name + (has(" avx512vl") ? " (AVX-512)" : has(" avx2") ? " (AVX2)" : "");
  }
  return name;
}

std::string detail_cells(const Measurement& row, double copy_bandwidth) {
  const std::string share =
      row.bytes_per_second > 0 ? fmt::format("{:.0f}%", 100 * row.bytes_per_second / copy_bandwidth) : "";
  const auto mebibytes = [](std::size_t bytes) { return static_cast<double>(bytes) / (1 << 20); };
  return fmt::format("| {} | {} | {} | {:.1f} | {:.1f} | {:.1f} | {:.2f} |\n", row.heading.name,
                     milliseconds(row.unfused), share, mebibytes(row.peak_bytes), mebibytes(row.unfused_peak_bytes),
                     row.cold_compile * 1e3, row.warm_compile * 1e3);
}

/// Empty if no peer has run.
std::string peer_table(const std::vector<Measurement>& rows) {
  std::string text;
  for (const Measurement& row : rows) {
    if (row.peers.empty()) continue;
    text += "| " + row.heading.name + " |";
    for (const char* peer : peer_names) {
      const auto found = row.peers.find(peer);
      const double ratio = found != row.peers.end() ? row.ours.median / found->second.median : 0;
      text += ratio == 0 ? " |" : fmt::format(" {0}{1:.{2}f}{0} |", ratio > 1 ? "**" : "", ratio, ratio < 0.05 ? 3 : 2);
    }
    text += '\n';
  }
  if (text.empty()) return text;
  return fmt::format("\n| Our time over the peer's; losses are bold | {} |\n|---|{}\n{}", fmt::join(peer_names, " | "),
                     fmt::join(std::vector<std::string>(peer_names.size(), "--:|"), ""), text);
}

void write_file(const std::string& path, const std::string& text) {
  if (!(std::ofstream(path) << text << std::flush)) throw std::runtime_error("cannot write " + path);
}

} // namespace

std::string markdown(const Results& results) {
  std::string text =
      fmt::format("{}, {} threads, GCC {}. Medians of {} rounds. Copy bandwidth: {:.1f} GB/s.\n\n", processor(),
                  timed_baselines().threads(), __VERSION__, results.rounds, results.copy_bandwidth / 1e9);
  text += comparison_header();
  for (const Comparison& row : results.workloads) text += comparison_cells(row);
  for (const Comparison& row : results.startup) text += comparison_cells(row);
  if (results.workloads.empty()) return text;
  text += peer_table(results.workloads);
  text += "\n| Workload | Unfused, ms | Share of copy bandwidth | Peak MiB | Unfused peak MiB | Cold compile, ms "
          "| Warm compile, ms |\n|---|--:|--:|--:|--:|--:|--:|\n";
  for (const Measurement& row : results.workloads) text += detail_cells(row, results.copy_bandwidth);
  return text;
}

void write_figures(const Results& results, const std::string& folder) {
  constexpr std::string_view opening = "<!-- figures -->\n";
  const std::string path = folder + "/performance.md";
  std::ostringstream page;
  page << std::ifstream(path).rdbuf();
  std::string text = page.str();
  const std::size_t first = text.find(opening);
  const std::size_t last = text.find("<!-- end of figures -->", first);
  if (last == std::string::npos) throw std::runtime_error(path + " has no marks around its figures");
  write_file(path, text.replace(first + opening.size(), last - first - opening.size(), markdown(results)));
  write_file(folder + "/performance.svg", ratio_chart(results.workloads));
  write_file(folder + "/specialization.svg", arrival_chart(measure_arrivals()));
}
