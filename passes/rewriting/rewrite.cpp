// Rewrites a forest in two phases. First, blocks of consecutive nodes run side by side, and each rewrites what lies
// within it (blocks.hpp). Then one machine visits the nodes that they left unfinished (machine.hpp). Subtrees do not
// affect each other, so the result is that of one sequential walk.
#include "listing.hpp"
#include "machine.hpp"

#include <espalier/detail/pass.hpp>

namespace espalier::tree {
namespace {

/// Below this limit, neither the number of a cell nor the sum of two totals overflows.
constexpr std::int64_t most_nodes_ever = (std::int64_t{1} << 29) - 1;

/// Writes a user's text into the message of a `check`, to which braces mean something.
std::string as_format(const std::string& text) {
  std::string format;
  for (const char letter : text) format.append(letter == '{' || letter == '}' ? 2 : 1, letter);
  return format;
}

/// Gives `size`, which raises if the machine stopped early or if the result is too large. `given` is the size of the
/// input.
Index checked_size(const Machine& machine, const std::vector<RuleFacts>& rules, const Index& given, const Index& size,
                   const Node& most_nodes, std::source_location at) {
  const Truth is_too_large = machine.is_too_large | (size > most_nodes);
  const Truth is_endless = (!machine.is_too_large) & (machine.cell != no_cell);
  const Node restless = cond(is_endless, machine.restless_rule(), -1);
  const Node grower = cond(is_too_large & (given <= most_nodes), machine.growing_rule(), -1);
  const auto message = [](std::string subject, const char* problem) {
    return "rewrite: " + std::move(subject) + problem +
           "; if that is meant, raise the limit most_nodes, which the command calls --most-nodes";
  };
  Index checked = size;
  for (std::int32_t number = 0; const RuleFacts& facts : rules) {
    const std::string rule = "the rule " + as_format(facts.name);
    checked = check(restless != number, checked,
                    {message(rule, " still matches after the rules have built {} nodes, so they never end, or take far "
                                   "more steps than the tree has nodes"),
                     at},
                    most_nodes);
    checked = check(is_endless | (grower != number), checked, {message(rule, " grows the tree beyond {} nodes"), at},
                    most_nodes);
    ++number;
  }
  return check((!is_too_large) | (grower >= 0), checked, {message("the result", " has more than {} nodes"), at},
               most_nodes);
}

} // namespace

Rewritten rewrite(const Forest& forest, const Nodes& labels, const Vector<std::int64_t>& values,
                  const std::vector<Rule>& rules, std::optional<std::int64_t> most_nodes, std::source_location at) {
  const detail::InPass pass("rewrite");
  if (most_nodes && (*most_nodes < 0 || *most_nodes > most_nodes_ever))
    throw Error("rewrite: the limit on nodes must be from 0 to below 2^29");
  std::vector<RuleFacts> facts;
  for (const Rule& rule : rules) facts.emplace_back(rule, facts.size());
  const Index given = forest.depth.size();
  const Node limit =
      cast<std::int32_t>(min(most_nodes ? Index(*most_nodes) : (1 << 24) + (8 * given), most_nodes_ever));
  const Nodes depths = check(given <= most_nodes_ever, forest.depth,
                             {"rewrite: {} nodes are too many; a forest must have fewer than 2^29", at}, given);

  const RightSides sides(facts);
  const RewrittenBlocks blocks =
      rewrite_blocks(depths, forest.fitted(labels, at), forest.fitted(values, at), facts, sides);
  const Machine machine(blocks, facts, sides, limit);
  const Nodes roots = compact(machine.upper.node + 1, machine.upper.depth == 0);
  const Nodes sizes = gather(machine.cells.totals.contents(), roots);
  const Index size = checked_size(machine, facts, given, sum(cast<std::int64_t>(sizes)), limit, at);
  return list_in_preorder(machine.cells, blocks.nodes, roots, exclusive_scan(sizes, 0, std::plus{}), size);
}

} // namespace espalier::tree
