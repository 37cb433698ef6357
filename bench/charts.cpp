#include "charts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace {

constexpr int headline_width = 930;
constexpr int panel_width = headline_width / 2;
constexpr const char* baseline_color = "#2f6690";
constexpr const char* peer_color = "#d98e32";

std::string svg_opening(int width, int height) {
  return fmt::format("<svg xmlns='http://www.w3.org/2000/svg' width='{}' height='{}' font-size='13' "
                     "font-family='sans-serif'>\n<rect width='100%' height='100%' fill='white'/>\n",
                     width, height);
}

/// The scale is logarithmic, so that half the time and twice the time give bars of the same length. A ratio beyond
/// the ends is cut off there, which leaves room for its label.
double x_of_ratio(double ratio) { return 700 + (56 * std::clamp(std::log2(ratio), -4.5, 2.2)); }

std::string ratio_legend() {
  const auto entry = [](int y, const char* color, const char* other) {
    return fmt::format("<rect x='12' y='{}' width='14' height='14' fill='{}'/><text x='32' y='{}'>Espalier's time "
                       "divided by that of {}</text>\n",
                       y, color, y + 12, other);
  };
  return entry(12, baseline_color, "hand-written C++") + entry(32, peer_color, "the fastest peer library") +
         fmt::format("<text x='{}' y='44' text-anchor='end' font-weight='bold'>Espalier is faster</text>"
                     "<text x='{}' y='44' font-weight='bold'>Espalier is slower</text>\n",
                     x_of_ratio(1) - 12, x_of_ratio(1) + 12);
}

std::string ratio_axis(int top, int bottom) {
  std::string svg;
  for (const auto& [ratio, label] :
       {std::pair(0.0625, "1/16"), {0.125, "1/8"}, {0.25, "1/4"}, {0.5, "1/2"}, {1, "1"}, {2, "2"}, {4, "4"}}) {
    svg += fmt::format("<path d='M{0:.0f} {1}V{2}' stroke='{3}'/><text x='{0:.0f}' y='{4}' text-anchor='middle'>{5}"
                       "</text>\n",
                       x_of_ratio(ratio), top, bottom, ratio == 1 ? "black" : "#e4e4e4", top - 6, label);
  }
  return svg;
}

/// The bar runs from 1 to `ratio`, and its label is at the outer end.
std::string ratio_bar(double ratio, int y, const char* color, const std::string& label_suffix) {
  const double start = x_of_ratio(1);
  const double end = x_of_ratio(ratio);
  const bool is_loss = ratio > 1;
  return fmt::format("<rect x='{:.0f}' y='{}' width='{:.0f}' height='14' fill='{}'/><text x='{:.0f}' y='{}' "
                     "font-size='12' text-anchor='{}'>{}{}</text>\n",
                     std::min(start, end), y, std::abs(end - start), color, end + (is_loss ? 5 : -5), y + 11,
                     is_loss ? "start" : "end", ratio_text(ratio), label_suffix);
}

std::string step_time_panel(const StepTimes& loop) {
  constexpr double left = 60;
  constexpr double width = 380;
  constexpr double top = 36;
  constexpr double height = 240;
  constexpr std::array colors{"#777777", "#b5651d", "#3b7d4f"};
  const auto y_of = [](double milliseconds) {
    return top + (height * (2 - std::clamp(std::log10(milliseconds), -1.0, 2.0)) / 3);
  };
  std::string svg = fmt::format("<text x='{}' y='18' font-weight='bold'>{}: ms per step</text>\n", left, loop.title);
  for (const double level : {0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0}) {
    svg += fmt::format("<path d='M{0} {1:.0f}h{2}' stroke='#dddddd'/><text x='{3}' y='{1:.0f}' dy='4' "
                       "text-anchor='end'>{4:g}</text>\n",
                       left, y_of(level), width, left - 6, level);
  }
  const std::size_t steps = loop.seconds[0].size();
  const auto x_of = [&](std::size_t step) {
    return left + (width * static_cast<double>(step) / static_cast<double>(steps));
  };
  for (std::size_t step = 0; step <= steps; step += 50)
    svg += fmt::format("<text x='{:.0f}' y='{}' text-anchor='middle'>{}</text>", x_of(step), top + height + 18, step);
  svg += fmt::format("<text x='{}' y='{}' text-anchor='middle'>step</text>\n", left + (width / 2), top + height + 36);
  for (std::size_t k = 0; k < colors.size(); ++k) {
    svg += fmt::format("<polyline fill='none' stroke='{}' stroke-width='1.5' points='", colors[k]);
    for (std::size_t step = 0; const double seconds : loop.seconds[k])
      svg += fmt::format("{:.0f},{:.0f} ", x_of(step++), y_of(seconds * 1e3));
    svg += fmt::format("'/><text x='{}' y='{}' fill='{}' text-anchor='end'>{}: {:.0f} ms in all</text>\n", left + width,
                       top + 16 + (16 * static_cast<double>(k)), colors[k], StepTimes::names[k],
                       1e3 * std::reduce(loop.seconds[k].begin(), loop.seconds[k].end()));
  }
  return svg;
}

} // namespace

std::string headline_chart(const std::vector<Measurement>& rows) {
  constexpr int top = 76;
  constexpr int row_height = 38;
  const int bottom = top + (static_cast<int>(rows.size()) * row_height);
  std::string svg = svg_opening(headline_width, bottom + 8) + ratio_legend() + ratio_axis(top, bottom);
  for (int y = top; const Measurement& row : rows) {
    const std::optional<std::string> peer = row.fastest_peer();
    svg += fmt::format("<text x='12' y='{}'>{}</text>\n", y + 23, row.heading.headline);
    svg += ratio_bar(row.ratio(), y + (peer ? 4 : 12), baseline_color, "");
    if (peer) svg += ratio_bar(row.ratio_to(*peer), y + 20, peer_color, " (" + *peer + ")");
    y += row_height;
  }
  return svg + "</svg>\n";
}

std::string specialization_chart(const std::vector<StepTimes>& loops) {
  std::string svg = svg_opening(panel_width * static_cast<int>(loops.size()), 324);
  for (int k = 0; const StepTimes& loop : loops)
    svg += fmt::format("<g transform='translate({})'>\n{}</g>\n", panel_width * k++, step_time_panel(loop));
  return svg + "</svg>\n";
}
