// Says why the user's operations are in different kernels.
#include "report/explanation.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace espalier::detail {
namespace {

const char* reason_for(ir::Obstacle obstacle) {
  using enum ir::Obstacle;
  switch (obstacle) {
  case stored:
    return "the first is kept in memory, by materialize, to transpose it, or for an update of a loop's state";
  case whole_array: return "the first is needed whole, in memory";
  case whole_fold: return "the fold's result is complete only when its pass ends";
  case scattered: return "the scatter's result is complete only when its pass ends";
  case filtered: return "the second needs the filter's length or its order, known only when its pass ends";
  case library_call: return "the first works on whole arrays in memory";
  case reread: return "the second may read an element many times, so the first is cheaper stored than recomputed";
  case many_readers: return "the first is read in several places, and is cheaper stored than recomputed";
  case other_positions: return "the second reads other positions of the first than its own";
  case after_scan: return "a scan or filter cannot take a scan's values in the same pass";
  case exchange: return "ranks exchange what a fold, a scan or a scatter gives only between kernels";
  case too_large: return "one kernel for both would be too large";
  case loop: return "a loop begins or ends between them";
  case condition: return "they run under different conditions";
  case in_place: return "an update in place runs by itself";
  case shapes: return "their shapes are not known to be equal";
  case forms: return "they combine along different axes, or in different directions";
  case kernel_between: break;
  }
  return "another kernel must run between them";
}

/// The reason must not mention a fold that the user has not written. The compiler adds such folds to count and to
/// check.
const char* reason_after(const UserGraph::Call& first, ir::Obstacle obstacle) {
  if (obstacle != ir::Obstacle::whole_fold || (first.is_fold && !first.arranges)) return reason_for(obstacle);
  return first.is_filter ? reason_for(ir::Obstacle::filtered)
                         : "the first has sizes or checks that are complete only when its pass ends";
}

// A loop over arrays has no kernel of its own.
constexpr std::size_t no_kernel = ~std::size_t{0};

std::string in_kernel(const UserGraph::Call& call, std::size_t kernel) {
  return kernel == no_kernel ? call.text() : fmt::format("{} (kernel{})", call.text(), kernel);
}

} // namespace

std::vector<std::string> separations_in(const Explanation& explanation) {
  if (!explanation.engine->options.fuse && explanation.launches.size() > 1) return {"the option fuse is off"};
  std::map<ir::Origin, std::vector<std::size_t>> kernels;
  for (const step::Launch* launch : explanation.launches) {
    for (const ir::Origin origin : explanation.lowered.kernels[launch->kernel].origins)
      kernels[origin].push_back(launch->kernel);
  }
  const UserGraph& graph = explanation.graph;
  std::map<std::array<std::size_t, 4>, ir::Obstacle> found;
  for (const ir::Separation& separation : explanation.lowered.separations) {
    const std::optional<std::size_t> first = graph.call_of(separation.first);
    const std::optional<std::size_t> second = graph.call_of(separation.second);
    const std::vector<std::size_t>& makers = kernels[separation.first];
    const std::vector<std::size_t>& readers = kernels[separation.second];
    // A later pass may have joined them after all.
    if (!first || !second || first == second || std::ranges::find_first_of(readers, makers) != readers.end()) continue;
    const bool has_loop = graph.calls()[makers.empty() ? *first : *second].is_loop && makers.empty() != readers.empty();
    if (!has_loop && (makers.empty() || readers.empty())) continue;
    // The step of a loop is not reported as separate from that loop.
    if (has_loop && graph.is_inside(separation.first, separation.second)) continue;
    found.try_emplace(
        {makers.empty() ? no_kernel : makers.front(), readers.empty() ? no_kernel : readers.back(), *first, *second},
        has_loop ? ir::Obstacle::loop : separation.obstacle);
  }
  std::vector<std::string> sentences;
  std::set<std::string> said;
  for (const auto& [pair, obstacle] : found) {
    const auto [maker, reader, first, second] = pair;
    std::string sentence =
        fmt::format("{} and {}: {}", in_kernel(graph.calls()[first], maker), in_kernel(graph.calls()[second], reader),
                    reason_after(graph.calls()[first], obstacle));
    // Several calls on one line give the same sentence, which is said once.
    if (said.insert(sentence).second) sentences.push_back(std::move(sentence));
  }
  return sentences;
}

} // namespace espalier::detail
