// Draws the user's graph for Graphviz, with a cluster for each kernel. An operation that is recomputed appears in each
// kernel that does so, and an edge that leaves a kernel is bold.
#include "report/explanation.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace espalier::detail {
namespace {

std::string dot_string(std::string_view text) {
  std::string quoted = "\"";
  for (const char letter : text) {
    if (letter == '"' || letter == '\\' || letter == '\n') quoted += '\\';
    quoted += letter == '&' ? "&amp;" : std::string(1, letter == '\n' ? 'n' : letter);
  }
  return quoted + '"';
}

class Picture {
public:
  explicit Picture(const Explanation& explanation) : graph_(explanation.graph), homes_(graph_.calls().size()) {
    text_ = "digraph plan {\n  node [shape=box, style=\"rounded,filled\", fillcolor=white];\n";
    for (std::size_t number = 0; number < explanation.launches.size(); ++number) add_kernel(explanation, number);
    for (std::size_t call = 0; call < homes_.size(); ++call) {
      if (!homes_[call].empty()) continue;
      homes_[call] = {outside};
      add_node(call, outside, graph_.calls()[call].is_input ? ", shape=ellipse" : ", style=dashed");
    }
    for (std::size_t call = 0; call < homes_.size(); ++call) {
      for (const std::size_t home : homes_[call]) add_edges(graph_.calls()[call].reads, node_name(call, home), home);
    }
    for (std::size_t k = 0; k < graph_.results().size(); ++k) {
      text_ += fmt::format("  result{} [shape=ellipse];\n", k);
      add_edges(graph_.results()[k], fmt::format("result{}", k), outside);
    }
    text_ += "}\n";
  }

  [[nodiscard]] const std::string& text() const { return text_; }

private:
  static constexpr std::size_t outside = ~std::size_t{0};

  static std::string node_name(std::size_t call, std::size_t home) {
    return home == outside ? fmt::format("call{}", call) : fmt::format("call{}_{}", call, home);
  }

  void add_node(std::size_t call, std::size_t home, const char* style) {
    const UserGraph::Call& shown = graph_.calls()[call];
    text_ += fmt::format("{}{} [label={}{}];\n", home == outside ? "  " : "    ", node_name(call, home),
                         dot_string(shown.name + (shown.place.empty() ? "" : "\n" + shown.place)), style);
  }

  void add_kernel(const Explanation& explanation, std::size_t number) {
    const step::Launch& launch = *explanation.launches[number];
    text_ += fmt::format("  subgraph cluster_kernel{} {{\n    label={};\n    style=filled; fillcolor=\"#e4efe6\";\n",
                         launch.kernel,
                         dot_string(fmt::format("kernel{}: {}", launch.kernel, work_of(explanation, launch))));
    const std::set<std::size_t> calls = graph_.calls_of(explanation.lowered.kernels[launch.kernel].origins);
    for (const std::size_t call : calls) {
      homes_[call].push_back(number);
      add_node(call, number, "");
    }
    if (calls.empty()) text_ += fmt::format("    kernel{} [shape=point];\n", launch.kernel);
    text_ += "  }\n";
  }

  /// From the reader's own kernel if the value is computed there, and otherwise from the last one before it.
  void add_edges(const std::set<std::size_t>& reads, const std::string& reader, std::size_t home) {
    for (const std::size_t read : reads) {
      const auto later = std::ranges::upper_bound(homes_[read], home);
      const std::size_t source = later == homes_[read].begin() ? *later : *std::prev(later);
      text_ += fmt::format("  {} -> {}{};\n", node_name(read, source), reader,
                           source == home || source == outside ? "" : " [style=bold]");
    }
  }

  const UserGraph& graph_;
  std::vector<std::vector<std::size_t>> homes_; ///< The launches that compute each call, in order.
  std::string text_;
};

} // namespace

std::string picture_of(const Explanation& explanation) { return Picture(explanation).text(); }

} // namespace espalier::detail
