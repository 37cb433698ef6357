// Says what ranks send each other.
#include "engine/run_on_ranks.hpp"
#include "report/explanation.hpp"

#include <fmt/format.h>

namespace espalier::detail {

std::vector<ranks::Exchange> exchanges_in(const Explanation& explanation, const Arguments& arguments) {
  const ranks::Group& group = *explanation.engine->options.ranks;
  for (const Buffer& input : arguments.buffers) ranks::require_group(input, group);
  try {
    return ranks::preview(explanation.lowered.plan, arguments, group.sharing());
  } catch (const ranks::Refusal& refusal) {
    const ir::KernelUse& use = explanation.lowered.kernels[refusal.kernel];
    raise_refusal(refusal, explanation.graph, use.origins, use.kernel->traits, group.sharing());
  }
}

std::string describe(const Explanation& explanation, const ranks::Exchange& exchange) {
  constexpr std::array kinds{"halo", "rows", "all", "one element", "ordered combine", "prefix", "sizes", "all-to-all"};
  return fmt::format(
      "exchange: {}{}{}, {}", kinds.at(static_cast<std::size_t>(exchange.kind)), exchange.buffer ? " of " : "",
      exchange.buffer ? explanation.buffer_names.at(*exchange.buffer) : "",
      exchange.bytes ? fmt::format("{} bytes to a rank", *exchange.bytes) : "of a size that the data decides");
}

} // namespace espalier::detail
