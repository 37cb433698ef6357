// Says why the user's operations are in different kernels.
#include "report/explanation.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace espalier::detail {
namespace {

const char* reason_for(ir::Obstacle obstacle) {
  using enum ir::Obstacle;
  switch (obstacle) {
  case stored: return "the first is computed once, and kept in memory for its readers";
  case transposed: return "the first is transposed in memory, so that the second can read it in order";
  case before_update: return "the first reads a loop's state, so it is stored before an update overwrites that state";
  case whole_array: return "the first is needed whole, in memory";
  case whole_fold: return "the fold's result is complete only when its pass ends";
  case whole_check: return "the checks of the first are complete only when its pass ends";
  case scattered: return "the scatter's result is complete only when its pass ends";
  case filtered: return "the second needs the positions of the filter's elements, known only when its pass ends";
  case library_call: return "the first works on whole arrays in memory";
  case per_element: return "the first runs one element at a time, in a kernel of its own";
  case reread: return "the second may read an element many times, so the first is cheaper stored than recomputed";
  case many_readers: return "the first is read in several places, and is cheaper stored than recomputed";
  case other_positions: return "the second reads other positions of the first than its own";
  case scan_after_scan: return "a scan cannot take another scan's values in the same pass";
  case filter_after_scan: return "a filter cannot take a scan's values in the same pass";
  case exchange: return "ranks exchange the totals of a scan only between kernels";
  case scan_with_scatter: return "on ranks, a scan and a scatter need different exchanges";
  case too_large: return "one kernel for both would be too large";
  case loop: return "a loop begins or ends between them";
  case condition: return "they run under different conditions";
  case in_place: return "an update in place runs by itself";
  case shapes: return "their shapes are not known to be equal";
  case rows: return "they do not run over the same ragged rows";
  case contraction: return "a contraction shares its kernel only with its operands and with the maps that follow it";
  case recurrence: return "one of them must run in order, and the other need not";
  case axes: return "they combine along different axes";
  case directions: return "they combine in different directions";
  case fold_with_scan: return "a fold along an axis may split that axis into blocks, which a scan cannot follow";
  case kernel_between: break;
  }
  return "another kernel must run between them";
}

/// Some reasons depend on what the user wrote. In particular, a reason must not mention a fold that the compiler added.
const char* reason_after(const UserGraph::Call& first, ir::Obstacle obstacle) {
  using enum ir::Obstacle;
  if (first.name == "materialize" && is_one_of(obstacle, stored, transposed, before_update))
    return "materialize keeps the first in memory";
  if (obstacle != whole_fold || (first.is_fold && !first.arranges)) return reason_for(obstacle);
  return first.is_filter ? "the second needs the filter's length, known only when its pass ends"
                         : "the second needs a total over the first, known only when its pass ends";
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
