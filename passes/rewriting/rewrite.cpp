// Rewrites a forest in two phases. First, blocks of consecutive nodes run side by side, and each rewrites the subtrees
// that lie within it. Then one machine finishes the blocks that ran out of cells, and visits the nodes whose subtrees
// reach into another block. Subtrees do not affect each other, so the result is that of one sequential walk.
#include "listing.hpp"
#include "machine.hpp"
#include "replacement.hpp"

#include <espalier/detail/pass.hpp>

namespace espalier::tree {
namespace {

constexpr std::int32_t block_bits = 11, block_nodes = 1 << block_bits;
/// Below this limit, neither the number of a cell nor the sum of two totals overflows.
constexpr std::int64_t most_nodes_ever = (std::int64_t{1} << 29) - 1;

/// Writes a user's text into the message of a `check`, to which braces mean something.
std::string as_format(const std::string& text) {
  std::string format;
  for (const char letter : text) format.append(letter == '{' || letter == '}' ? 2 : 1, letter);
  return format;
}

class ForestRewriter {
public:
  ForestRewriter(const Forest& forest, const std::vector<Rule>& rules, const Index& most_nodes, std::source_location at)
      : forest_(forest), most_nodes_(cast<std::int32_t>(min(most_nodes, most_nodes_ever))), at_(at),
        is_split_(detail::is_split(forest, block_nodes)) {
    for (const Rule& rule : rules) rules_.emplace_back(rule, rules_.size());
    if (std::ranges::any_of(rules_, needs_cells)) block_cells_ += block_nodes / 2;
  }

  [[nodiscard]] Rewritten run(const Nodes& labels, const Vector<std::int64_t>& values) const {
    // The last block has no nodes. Its cells are the first that the second phase uses.
    const Index size =
        check(labels.size() <= most_nodes_ever, labels.size(),
              {"rewrite: {} nodes are too many; a forest must have fewer than 2^29", at_}, labels.size());
    const Index blocks = ((size + block_nodes - 1) / block_nodes) + 1;
    const auto [rows, stops, last_rules, copying_rules] =
        generate(blocks, [&](const Index& block) { return rewrite_block(cast<std::int32_t>(block), labels, values); });
    Machine machine{.cells = Cells::from_each(rows, [](const auto& column) { return concat(column); }),
                    .free = (cast<std::int32_t>(blocks - 1) * block_cells_) + 1,
                    .last_rule = maximum(last_rules),
                    .last_copying_rule = maximum(copying_rules)};
    const Nodes unfinished = detail::split_nodes_and_children(forest_, block_nodes);
    link_blocks(machine.cells, unfinished);
    finish(machine, materialize(concat(compact(stops, stops != no_cell), reverse(cell_of(unfinished)))));

    const Cells& cells = machine.cells;
    const Nodes roots = cell_of(compact(forest_.node, forest_.depth == 0));
    const Listing listing =
        list_in_preorder(cells, roots, checked_size(machine, sum(cast<std::int64_t>(gather(cells.totals, roots)))));
    return {.depth = listing.depth,
            .label = gather(cells.labels, listing.cell),
            .value = gather(cells.values, listing.cell),
            .source = gather(cells.sources, listing.cell)};
  }

private:
  [[nodiscard]] Nodes cell_of(const Nodes& nodes) const {
    return nodes + 1 + (nodes >> block_bits) * (block_cells_ - block_nodes);
  }

  [[nodiscard]] Vector<bool> has_next() const { return (forest_.depth > 0) & (forest_.next_sibling >= 0); }

  /// Gives the cells of a block, the cell at which it stopped, and its last rules. While it runs, it numbers its cells
  /// from 0, and knows of no others.
  [[nodiscard]] std::tuple<Cells::Columns, Node, Node, Node> rewrite_block(const Node& block, const Nodes& labels,
                                                                           const Vector<std::int64_t>& values) const {
    const Node begin = block * block_nodes;
    const auto padded = [&](const auto& column, auto padding) {
      const auto own = slice(column, begin, begin + block_nodes);
      return materialize(gather_or(own, iota(block_cells_) - 1, padding));
    };
    const auto link = [](const Vector<bool>& exists, const Nodes& node) {
      return cond(exists, (node & (block_nodes - 1)) + 1, no_cell);
    };
    const Nodes& node = forest_.node;
    const Nodes visited = padded(link(!is_split_, node), no_cell);
    const Nodes earlier = exclusive_scan(visited, no_cell, max);
    Machine machine{
        .cells = {.labels = padded(labels, no_label),
                  .values = padded(values, 0),
                  .sources = iota<std::int32_t>(block_cells_) + (begin - 1),
                  .firsts = padded(link((forest_.end > node + 1) & !is_split_, node + 1), no_cell),
                  .nexts = padded(link(has_next() & ((node ^ forest_.end) < block_nodes), forest_.end), no_cell),
                  .totals = fill(block_cells_, 0),
                  .thens = cond(visited == no_cell, no_cell, earlier)},
        .cell = last(earlier),
        .free = block_nodes + 1};
    // A block that takes long may never end. It leaves that to the second phase, which names the rule.
    machine.run(rules_, 8 * block_nodes, min(most_nodes_, 8 * block_nodes));
    const auto in_forest = [&](const auto& cell) {
      return cond(cell == no_cell, no_cell, cell + block * block_cells_);
    };
    for (Nodes* links : {&machine.cells.firsts, &machine.cells.nexts, &machine.cells.thens}) *links = in_forest(*links);
    return {machine.cells.columns(), in_forest(machine.cell), machine.last_rule, machine.last_copying_rule};
  }

  void link_blocks(Cells& cells, const Nodes& unfinished) const {
    const auto at = [&](const auto& column) { return gather(column, unfinished); };
    cells.firsts = scatter_if(cells.firsts, cell_of(unfinished), cell_of(unfinished + 1), at(is_split_));
    cells.nexts = scatter_if(cells.nexts, cell_of(unfinished), cell_of(at(forest_.end)), at(has_next()));
  }

  void finish(Machine& machine, const Nodes& agenda) const {
    const Node first_free = machine.free;
    const auto may_grow = [&] { return machine.is_full & (machine.cells.end() - first_free <= most_nodes_); };
    Truth goes_on = true;
    repeat_while(
        machine.state() + State{goes_on}, [&] { return goes_on; },
        [&] {
          machine.run(rules_, most_nodes_, most_nodes_, agenda);
          goes_on = may_grow();
          const Index size = machine.cells.labels.size();
          const Index more = min(size, most_nodes_ + 1 - (machine.cells.end() - first_free));
          const auto grown = [&]<class T>(const Vector<T>& column) {
            return cond(goes_on, concat(column, fill(more, T{0})), column);
          };
          machine.cells = Cells::from_each(machine.cells.columns(), grown);
        });
  }

  [[nodiscard]] Index checked_size(const Machine& machine, const Index& size) const {
    const Truth is_too_large = machine.is_too_large | (size > most_nodes_);
    const Truth is_endless = (!machine.is_too_large) & (machine.cell != no_cell);
    const Node last_rule = cond(forest_.depth.size() > most_nodes_, -1, machine.last_rule);
    const Node grower = cond(machine.last_copying_rule < 0, last_rule, machine.last_copying_rule);
    const auto message = [](std::string subject, const char* problem) {
      return "rewrite: " + std::move(subject) + problem +
             "; if that is meant, raise the limit most_nodes, which the command calls --most-nodes";
    };
    Index checked = size;
    for (std::int32_t number = 0; const RuleFacts& facts : rules_) {
      const std::string rule = "the rule " + as_format(facts.name);
      checked = check(!(is_endless & (machine.last_rule == number)), checked,
                      {message(rule, " still matches after the rules have built {} nodes, so they may never end"), at_},
                      most_nodes_);
      checked = check(is_endless | !(is_too_large & (grower == number)), checked,
                      {message(rule, " grows the tree beyond {} nodes"), at_}, most_nodes_);
      ++number;
    }
    return check((!is_too_large) | (grower >= 0), checked, {message("the result", " has more than {} nodes"), at_},
                 most_nodes_);
  }

  const Forest& forest_;
  std::vector<RuleFacts> rules_;
  Node most_nodes_;
  std::source_location at_;
  Vector<bool> is_split_;                                          ///< Whether each subtree reaches into another block.
  std::int32_t block_cells_ = block_nodes + comparison_stack + 16; ///< Also `no_cell`, and whole cache lines.
};

} // namespace

Rewritten rewrite(const Forest& forest, const Nodes& labels, const Vector<std::int64_t>& values,
                  const std::vector<Rule>& rules, std::optional<std::int64_t> most_nodes, std::source_location at) {
  const detail::InPass pass("rewrite");
  if (most_nodes && (*most_nodes < 0 || *most_nodes > most_nodes_ever))
    throw Error("rewrite: the limit on nodes must be from 0 to below 2^29");
  const Index limit = most_nodes ? Index(*most_nodes) : (1 << 24) + (8 * forest.depth.size());
  return ForestRewriter(forest, rules, limit, at).run(forest.fitted(labels, at), forest.fitted(values, at));
}

} // namespace espalier::tree
