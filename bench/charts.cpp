#include "charts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace {

constexpr int panel_width = 465;

std::string arrival_panel(const Arrival& arrival) {
  constexpr double left = 60;
  constexpr double width = 380;
  constexpr double top = 36;
  constexpr double height = 240;
  constexpr std::array colors{"#777777", "#b5651d", "#3b7d4f"};
  const auto y_of = [](double milliseconds) {
    return top + (height * (2 - std::clamp(std::log10(milliseconds), -1.0, 2.0)) / 3);
  };
  std::string svg = fmt::format("<text x='{}' y='18' font-weight='bold'>{}: ms per step</text>\n", left, arrival.title);
  for (const double level : {0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0}) {
    svg += fmt::format("<path d='M{0} {1:.0f}h{2}' stroke='#dddddd'/><text x='{3}' y='{1:.0f}' dy='4' "
                       "text-anchor='end'>{4:g}</text>\n",
                       left, y_of(level), width, left - 6, level);
  }
  const std::size_t steps = arrival.seconds[0].size();
  const auto x_of = [&](std::size_t step) {
    return left + (width * static_cast<double>(step) / static_cast<double>(steps));
  };
  for (std::size_t step = 0; step <= steps; step += 50)
    svg += fmt::format("<text x='{:.0f}' y='{}' text-anchor='middle'>{}</text>", x_of(step), top + height + 18, step);
  svg += fmt::format("<text x='{}' y='{}' text-anchor='middle'>step</text>\n", left + (width / 2), top + height + 36);
  for (std::size_t k = 0; k < colors.size(); ++k) {
    svg += fmt::format("<polyline fill='none' stroke='{}' stroke-width='1.5' points='", colors[k]);
    for (std::size_t step = 0; const double seconds : arrival.seconds[k])
      svg += fmt::format("{:.0f},{:.0f} ", x_of(step++), y_of(seconds * 1e3));
    svg += fmt::format("'/><text x='{}' y='{}' fill='{}' text-anchor='end'>{}: {:.0f} ms in all</text>\n", left + width,
                       top + 16 + (16 * static_cast<double>(k)), colors[k], Arrival::names[k],
                       1e3 * std::reduce(arrival.seconds[k].begin(), arrival.seconds[k].end()));
  }
  return svg;
}

} // namespace

std::string ratio_chart(const std::vector<Measurement>& rows) {
  constexpr int left = 440;
  constexpr int unit = 300;
  constexpr int line = 24;
  const auto height = static_cast<int>(rows.size() + 1) * line;
  std::string svg = fmt::format("<svg xmlns='http://www.w3.org/2000/svg' width='930' height='{}' font-size='13' "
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

std::string arrival_chart(const std::vector<Arrival>& arrivals) {
  std::string svg = fmt::format("<svg xmlns='http://www.w3.org/2000/svg' width='{}' height='324' font-size='13' "
                                "font-family='sans-serif'>\n<rect width='100%' height='100%' fill='white'/>\n",
                                panel_width * arrivals.size());
  for (int k = 0; const Arrival& arrival : arrivals)
    svg += fmt::format("<g transform='translate({})'>\n{}</g>\n", panel_width * k++, arrival_panel(arrival));
  return svg + "</svg>\n";
}
