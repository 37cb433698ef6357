// Draws the user's graph for Graphviz, with a cluster for each kernel. An operation that is recomputed appears in each
// kernel that does so, and an edge that leaves a kernel is bold.
#include "report/explanation.hpp"

#include <fmt/format.h>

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
  explicit Picture(const Explanation& explanation)
      : graph_(explanation.graph), homes_(graph_.calls().size()), entry_homes_(graph_.reads().size()) {
    text_ = "digraph plan {\n  node [shape=box, style=\"rounded,filled\", fillcolor=white];\n";
    for (std::size_t number = 0; number < explanation.launches.size(); ++number) add_kernel(explanation, number);
    for (std::size_t call = 0; call < homes_.size(); ++call) {
      if (!homes_[call].empty()) continue;
      homes_[call] = {outside};
      add_node(call, outside, graph_.calls()[call].is_input ? ", shape=ellipse" : ", style=dashed");
    }
    connect_calls();
    for (std::size_t k = 0; k < graph_.results().size(); ++k) {
      text_ += fmt::format("  result{} [shape=ellipse];\n", k);
      for (const ir::Origin read : graph_.results()[k]) add_edge(read, fmt::format("result{}", k), outside);
    }
    for (const std::string& edge : edges_) text_ += edge;
    text_ += "}\n";
  }

  [[nodiscard]] const std::string& text() const { return text_; }

private:
  using Homes = std::set<std::size_t>; ///< The launches that compute something.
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
    const ir::Origins& origins = explanation.lowered.kernels[launch.kernel].origins;
    for (const ir::Origin entry : origins) {
      if (graph_.call_of(entry)) entry_homes_[entry].insert(number);
    }
    const std::set<std::size_t> calls = graph_.calls_of(origins);
    for (const std::size_t call : calls) {
      homes_[call].insert(number);
      add_node(call, number, "");
    }
    if (calls.empty()) text_ += fmt::format("    kernel{} [shape=point];\n", launch.kernel);
    text_ += "  }\n";
  }

  [[nodiscard]] const Homes& homes_of(ir::Origin entry) const {
    return entry_homes_[entry].empty() ? homes_[*graph_.call_of(entry)] : entry_homes_[entry];
  }

  /// Goes backward, because an entry that is in no kernel is drawn where the rest of its call uses it.
  void connect_calls() {
    for (auto entry = static_cast<ir::Origin>(entry_homes_.size()); entry-- > 0;) {
      const std::optional<std::size_t> call = graph_.call_of(entry);
      for (const ir::Origin read : graph_.reads()[entry]) {
        if (graph_.call_of(read) != call) {
          for (const std::size_t home : homes_of(entry)) add_edge(read, node_name(*call, home), home);
        } else if (entry_homes_[read].empty()) {
          entry_homes_[read] = homes_of(entry);
        }
      }
    }
  }

  /// The edge starts in the reader's own kernel if the value is computed there, and otherwise in the last kernel before
  /// it that computes the value.
  void add_edge(ir::Origin read, const std::string& reader, std::size_t home) {
    const Homes& homes = homes_of(read);
    const auto later = homes.upper_bound(home);
    const std::size_t source = later == homes.begin() ? *later : *std::prev(later);
    edges_.insert(fmt::format("  {} -> {}{};\n", node_name(*graph_.call_of(read), source), reader,
                              source == home || source == outside ? "" : " [style=bold]"));
  }

  const UserGraph& graph_;
  std::vector<Homes> homes_, entry_homes_; ///< By call, and by entry.
  std::set<std::string> edges_;
  std::string text_;
};

} // namespace

std::string picture_of(const Explanation& explanation) { return Picture(explanation).text(); }

} // namespace espalier::detail
