#include "publish.hpp"

#include "baselines.hpp"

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

/// A bar per workload, as long as our time over the baseline's.
std::string chart(const std::vector<Measurement>& rows) {
  constexpr int left = 340;
  constexpr int unit = 300;
  constexpr int line = 24;
  const auto height = static_cast<int>(rows.size() + 1) * line;
  std::string svg = fmt::format("<svg xmlns='http://www.w3.org/2000/svg' width='830' height='{}' font-size='13' "
                                "font-family='sans-serif'>\n<rect width='100%' height='100%' fill='white'/>\n",
                                height + 8);
  for (int y = line; const Measurement& row : rows) {
    const double length = std::min(row.ratio(), 1.45) * unit; // A longer bar would leave the picture.
    svg += fmt::format("<text x='{}' y='{}' text-anchor='end'>{}</text>", left - 8, y + 15, row.heading.name);
    svg += fmt::format("<rect x='{}' y='{}' width='{:.0f}' height='18' fill='{}'/>", left, y + 2, length,
                       row.ratio() <= 1 ? "#3b7d4f" : "#b5651d");
    svg += fmt::format("<text x='{:.0f}' y='{}'>{:.2f}</text>\n", left + std::max<double>(length, unit) + 6, y + 15,
                       row.ratio());
    y += line;
  }
  return svg + fmt::format("<path d='M{0} {1}V{2}' stroke='black'/><text x='{0}' y='16' text-anchor='middle'>"
                           "the baseline's time</text>\n</svg>\n",
                           left + unit, line, height + 4);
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
  write_file(folder + "/performance.svg", chart(results.workloads));
}
